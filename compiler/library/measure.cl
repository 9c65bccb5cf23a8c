// The kernels that show how a device computes. They are compiled as if each of its instructions were exact.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Each work-item has a record of eight numbers: three operands, and then the results.
#define MEASURE(T, bits, more)                                                                    \
    __attribute__((reqd_work_group_size(64, 1, 1))) kernel void measure_##bits(global T *records) { \
        global T *record = records + 8 * (uint)get_global_id(0);                                  \
        T x = record[0], y = record[1], z = record[2];                                            \
        record[2] = x * y;                                                                        \
        record[3] = mad(x, y, z);                                                                 \
        more                                                                                      \
    }

#define QUOTIENT_AND_ROOT record[4] = x / y; record[5] = sqrt(x);

MEASURE(half, 16, )
MEASURE(float, 32, QUOTIENT_AND_ROOT record[6] = native_exp2(x); record[7] = native_log2(x);)
MEASURE(double, 64, QUOTIENT_AND_ROOT)
