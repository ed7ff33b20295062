// The density and the quantiles of one step of a Levy process, with their derivatives.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "transform/levy_inversion.h"
#include "transform/marks.h"

namespace mcerror {

// `parts` has the outputs of jump_parts() in R/law-quadrature.R.
struct JumpSource {
  Marks marks;
  MarkFunction parts;
};

struct LevyStep {
  std::vector<JumpSource>& sources;
  std::size_t row;  // of the table that their parts read
  Dual variance;    // of the diffusion
};

// By rows: at each of `y`, the log-density's derivative in it and then its dual, or NaN where it is
// lost in rounding. A jump is scaled by exp(`growth` * age), where its age is the share of the step
// that is left. Nothing if the parameters give no law, or one too sharp for the lattice.
std::optional<std::vector<double>> increment_log_densities(const LevyStep& step, double growth,
                                                           const std::vector<double>& y);

// By rows: the dual of the quantile at each of the rising normal `scores`. Nothing if the law is
// too sharp or too wide for the lattice.
std::optional<std::vector<double>> increment_quantiles(const LevyStep& step,
                                                       const std::vector<double>& scores);

}  // namespace mcerror
