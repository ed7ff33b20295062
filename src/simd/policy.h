// The package's one Boost.Math policy: return NaN or infinity, and compute in double.
#pragma once

#include <boost/math/policies/policy.hpp>

namespace mcerror {

namespace policies = boost::math::policies;

using Quiet = policies::policy<
    policies::domain_error<policies::ignore_error>, policies::pole_error<policies::ignore_error>,
    policies::overflow_error<policies::ignore_error>,
    policies::evaluation_error<policies::ignore_error>,
    policies::rounding_error<policies::ignore_error>, policies::promote_double<false>>;

}  // namespace mcerror
