#include "vm/kernels.h"

#ifdef MCERROR_X86
#define MCERROR_ISA avx512
#define MCERROR_WIDTH 8
#define MCERROR_KERNELS kAvx512Kernels
#define MCERROR_TARGET "avx512f,avx512dq,avx512vl,avx2,fma"
#include "vm/build.h"
#endif
