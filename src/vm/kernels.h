// The vector routines of one instruction set, and the choice among the sets at run time.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "random/stream.h"
#include "vm/lookup.h"
#include "vm/program.h"
#include "vm/registers.h"

// MinGW's GCC misaligns wide vectors on the stack (GCC bug 54412), so Windows has the baseline.
#if defined(__x86_64__) && !defined(_WIN32)
#define MCERROR_X86 1
#endif

namespace mcerror {

// The most lanes in a block of paths or rows.
constexpr int kLanes = 2048;
// The usual number, with which a program's registers stay in the L1 cache.
constexpr int kNarrowBlock = 256;
// Path i belongs to group i % kGroups. Groups are independent under every kind of sampling.
// Kernels but `run` and `find` take a multiple of this many lanes.
constexpr int kGroups = 32;

struct Kernels {
  const char* name;
  // May compute a few lanes more than it is asked to.
  void (*run)(const Code& code, Registers& registers, const Constants& constants, int lanes);
  // Lists the lanes for which `values < limit` is `below`, and returns how many there are. `found`
  // needs room for one more.
  int (*find)(const double* values, double limit, bool below, int lanes, int* found);
  // Adds values[i] - shift to sums[i % kGroups], and its square to squares[i % kGroups].
  void (*accumulate)(const double* values, double shift, double* sums, double* squares, int lanes);
  // out = a x + b y
  void (*combine)(double a, const double* x, double b, const double* y, double* out, int lanes);
  void (*keys)(Stream& stream, double* out, int lanes);
  void (*normals)(Stream& stream, double sd, double* out, int lanes);
  void (*sobol)(const std::uint32_t* reversed, const std::uint32_t* seeds, double* out, int lanes);
  void (*to_normals)(double* uniforms, int lanes);
  // See simd/mixture.h.
  void (*poisson_mixture)(const double* inputs, std::size_t rows, double* outputs);
};

extern const Kernels kBaselineKernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;

// The instruction sets that this processor runs, fastest first.
std::vector<const Kernels*> supported_kernels();

// Throws std::invalid_argument if this processor lacks the set.
const Kernels& find_kernels(const std::string& name);

constexpr int whole_groups(int lanes) { return (lanes + kGroups - 1) / kGroups * kGroups; }

}  // namespace mcerror
