// Each reading of a clock stays, and in its order.
// emit:
kernel void k(global ulong *a) {
    ulong start = clock_read_work_group();
    a[0] = clock_read_sub_group() - start;
    a[1] = clock_read_device();
}
// check: %clock64
// check: %clock64
// check: %globaltimer
