// Loop hints for device code.
#pragma once

// An array stays in registers only if every loop that indexes it is unrolled. Other loops are kept
// rolled, for the sake of code size.
#ifdef __CUDA_ARCH__
#define TENON_GPU_UNROLLED _Pragma("unroll")
#define TENON_GPU_ROLLED _Pragma("unroll 1")
#else
#define TENON_GPU_UNROLLED
#define TENON_GPU_ROLLED
#endif
