// The built-in functions that the compiler links into kernels. docs/built-ins.md gives the naming contract.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#include "builtins/intrinsics.h"
#include "builtins/math.cl"
#include "builtins/image.cl"
#include "builtins/pipe.cl"
#include "builtins/enqueue.cl"
