// How a job is run. None of it changes the result beyond rounding.
#pragma once

#include <functional>

#include "vm/kernels.h"

namespace mcerror {

struct Context {
  const Kernels& kernels;
  int threads;
  // Called on the main thread between batches, with the share done. It may throw to stop the job.
  std::function<void(double)> pause;
};

}  // namespace mcerror
