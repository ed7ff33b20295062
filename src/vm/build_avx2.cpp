#include "vm/kernels.h"

#ifdef MCERROR_X86
#define MCERROR_ISA avx2
#define MCERROR_WIDTH 4
#define MCERROR_KERNELS kAvx2Kernels
#define MCERROR_TARGET "avx2,fma"
#include "vm/build.h"
#endif
