// Compiles the vector code for one instruction set. The including file defines MCERROR_ISA (a
// namespace, which keeps the builds' inline functions apart), MCERROR_WIDTH, MCERROR_KERNELS and,
// beyond the baseline, MCERROR_TARGET.
#pragma once

// All that the builds share is included here, before the target changes.
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "simd/debye.h"
#include "simd/polynomials.h"
#include "simd/special.h"
#include "vm/kernels.h"

#define MCERROR_INLINE inline __attribute__((always_inline))
#define MCERROR_QUOTE(text) #text
#define MCERROR_EXPAND_QUOTE(text) MCERROR_QUOTE(text)
#define MCERROR_PRAGMA(text) _Pragma(MCERROR_QUOTE(text))

#ifdef MCERROR_TARGET
#include <immintrin.h>
#ifdef __clang__
MCERROR_PRAGMA(clang attribute push(__attribute__((target(MCERROR_TARGET))), apply_to = function))
#else
#pragma GCC push_options
MCERROR_PRAGMA(GCC target(MCERROR_TARGET))
#endif
#endif

#include "random/normals.h"
#include "simd/mixture.h"
#include "vm/interpreter.h"

#ifdef MCERROR_TARGET
#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif
#endif

// NOLINTNEXTLINE(misc-definitions-in-headers): each build gives it another name.
const mcerror::Kernels mcerror::MCERROR_KERNELS = {
    MCERROR_EXPAND_QUOTE(MCERROR_ISA), MCERROR_ISA::run,        MCERROR_ISA::find,
    MCERROR_ISA::accumulate,           MCERROR_ISA::combine,    MCERROR_ISA::fill_keys,
    MCERROR_ISA::fill_normals,         MCERROR_ISA::fill_sobol, MCERROR_ISA::to_normals,
    MCERROR_ISA::poisson_mixture};
