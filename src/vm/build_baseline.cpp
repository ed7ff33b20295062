#define MCERROR_ISA baseline
#define MCERROR_WIDTH 2
#define MCERROR_KERNELS kBaselineKernels
#include "vm/build.h"
