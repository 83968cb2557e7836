/* Comes before every source that is compiled for the CPU. The compiler drops the functions that a
 * source does not name, so what is added here costs little. */
#ifndef WHI_KERNEL_CPU_PRELUDE_H
#define WHI_KERNEL_CPU_PRELUDE_H

#define __CUDACC__ 1
#define __CUDA_ARCH__ 700
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#define __WHERRY_CPU__ 1

/* These outlast preprocessing, for the translator to read and replace. */
#define __global__ __global__
#define __device__ __device__
#define __host__ __host__
#define __constant__ __constant__
#define __managed__ __device__
#define __shared__ __shared__
#define __forceinline__ __forceinline__
#define __noinline__ __noinline__
#define __launch_bounds__(...) __launch_bounds__(__VA_ARGS__)

#define __grid_constant__
#define __inline_hint__
#define __maxnreg__(count)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)

#ifdef __clang__
enum { whi_clang_version = __clang_major__ }; /* the library reads these */
#else
enum { whi_gcc_version = __GNUC__ };
#endif

#include "abi.h"
#include "services.h"
#include "watched.h"

#include "library.h"

#include "thread.h"

#include "warp.h"

#include "entry.h"
#include "fission.h"
#include "shift.h"

#endif
