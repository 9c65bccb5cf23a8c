// The runtime's own kernels, which applications never see. Every argument is 64 bits wide.

// Copies a box whose rows are `width` units long. Pitches are in bytes.
#define COPY(bytes, unit)                                                                                         \
    kernel void copy_##bytes(global const uchar *restrict source, global uchar *restrict destination,             \
                             ulong source_row, ulong destination_row, ulong source_slice, ulong destination_slice, \
                             ulong width, ulong height) {                                                         \
        ulong x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);                                   \
        if (x < width && y < height)                                                                              \
            ((global unit *)(destination + y * destination_row + z * destination_slice))[x] =                     \
                ((global const unit *)(source + y * source_row + z * source_slice))[x];                           \
    }

COPY(1, uchar)
COPY(4, uint)
COPY(16, uint4)

// Repeats a pattern of `mask + 1` vectors.
kernel void fill_16(global uint4 *restrict target, global const uint4 *restrict pattern, ulong mask, ulong count) {
    ulong x = get_global_id(0);
    if (x < count)
        target[x] = pattern[x & mask];
}

kernel void store_pair(global ulong *target, ulong first, ulong second) {
    if (get_global_linear_id() == 0)
        vstore2((ulong2)(first, second), 0, target);
}
