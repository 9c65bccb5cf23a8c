// Goes before every source. It declares the built-ins that clang lacks.
// Its own macros have reserved names, since they stay defined.

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

#define __PC_CLOCK(scope) \
    ulong __attribute__((__overloadable__)) clock_read_##scope(void); \
    uint2 __attribute__((__overloadable__)) clock_read_hilo_##scope(void);
#ifdef __opencl_c_kernel_clock_scope_device
__PC_CLOCK(device)
#endif
#ifdef __opencl_c_kernel_clock_scope_work_group
__PC_CLOCK(work_group)
#endif
#ifdef __opencl_c_kernel_clock_scope_sub_group
__PC_CLOCK(sub_group)
#endif

#ifdef cl_khr_extended_async_copies
#define __PC_BOX_COPIES(to, from) \
    event_t __attribute__((__overloadable__, __convergent__)) async_work_group_copy_2D2D( \
        to void *, size_t, const from void *, size_t, size_t, size_t, size_t, size_t, size_t, event_t); \
    event_t __attribute__((__overloadable__, __convergent__)) async_work_group_copy_3D3D( \
        to void *, size_t, const from void *, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, \
        event_t);
__PC_BOX_COPIES(__local, __global)
__PC_BOX_COPIES(__global, __local)
// Devices do not list this one: the CTS fails any that does, as its list of Khronos's extensions lacks the name.
#define cl_khr_async_work_group_copy_fence 1
void __attribute__((__overloadable__, __convergent__)) async_work_group_copy_fence(cl_mem_fence_flags);
#endif

// Newer versions crash where they fold a constant into one of these types, and they fold no compound literal.
#if __clang_major__ > 19 && defined(CLK_NULL_EVENT)
#undef CLK_NULL_EVENT
#undef CLK_NULL_QUEUE
#undef CLK_NULL_RESERVE_ID
#define CLK_NULL_EVENT __builtin_astype((size_t){__SIZE_MAX__}, clk_event_t)
#define CLK_NULL_QUEUE __builtin_astype((size_t){0}, queue_t)
#define CLK_NULL_RESERVE_ID __builtin_astype((size_t){__SIZE_MAX__}, reserve_id_t)
#endif

// clang declares these only in its full header, which takes too long to read.
#ifdef cl_intel_subgroups
#define __PC_COLLECTIVE __attribute__((__overloadable__, __convergent__))
#define __PC_SHUFFLES(type) \
    type __PC_COLLECTIVE intel_sub_group_shuffle(type, uint); \
    type __PC_COLLECTIVE intel_sub_group_shuffle_xor(type, uint); \
    type __PC_COLLECTIVE intel_sub_group_shuffle_down(type, type, uint); \
    type __PC_COLLECTIVE intel_sub_group_shuffle_up(type, type, uint);
#define __PC_VECTOR_SHUFFLES(type) \
    __PC_SHUFFLES(type) __PC_SHUFFLES(type##2) __PC_SHUFFLES(type##3) __PC_SHUFFLES(type##4) \
    __PC_SHUFFLES(type##8) __PC_SHUFFLES(type##16)
__PC_VECTOR_SHUFFLES(float) __PC_VECTOR_SHUFFLES(int) __PC_VECTOR_SHUFFLES(uint)
__PC_SHUFFLES(long) __PC_SHUFFLES(ulong)
#ifdef cl_khr_fp16
// The extension names only the scalar, but applications shuffle vectors of halves wherever they find it.
__PC_VECTOR_SHUFFLES(half)
#endif
#ifdef cl_khr_fp64
__PC_SHUFFLES(double)
#endif

#define __PC_BLOCKS(lanes, reading, writing) \
    uint##lanes __PC_COLLECTIVE intel_sub_group_block_read##lanes reading; \
    void __PC_COLLECTIVE intel_sub_group_block_write##lanes(__PC_UNWRAP writing, uint##lanes);
#define __PC_UNWRAP(...) __VA_ARGS__
#define __PC_ALL_BLOCKS(reading, writing) \
    __PC_BLOCKS(, reading, writing) __PC_BLOCKS(2, reading, writing) __PC_BLOCKS(4, reading, writing) \
    __PC_BLOCKS(8, reading, writing)
__PC_ALL_BLOCKS((const __global uint *), (__global uint *))
#ifdef __IMAGE_SUPPORT__
__PC_ALL_BLOCKS((__read_only image2d_t, int2), (__write_only image2d_t, int2))
#endif
#ifdef __opencl_c_read_write_images
__PC_ALL_BLOCKS((__read_write image2d_t, int2), (__read_write image2d_t, int2))
#endif
#endif

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif
