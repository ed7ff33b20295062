#include "vm/kernels.h"

#include <stdexcept>

namespace mcerror {

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> found;
#ifdef MCERROR_X86
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    found.push_back(&kAvx512Kernels);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    found.push_back(&kAvx2Kernels);
  }
#endif
  found.push_back(&kBaselineKernels);
  return found;
}

const Kernels& find_kernels(const std::string& name) {
  for (const Kernels* kernels : supported_kernels()) {
    if (name == kernels->name) return *kernels;
  }
  throw std::invalid_argument("This processor has no instruction set called " + name + ".");
}

}  // namespace mcerror
