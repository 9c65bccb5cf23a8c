// A local id and a counter are small, so they need no division, mask or test.
kernel __attribute__((reqd_work_group_size(192, 1, 1))) void k(global int *out) {
    int id = get_local_id(0) + 384;
    #pragma nounroll
    for (int round = 0; round < 8; round++)
        if (id < 576) out[id % 1920 + id / 1920] += (round * 192 + id) % 2200 + (id & 1023);
}
// not: int.srem
// not: int.urem
// not: int.sdiv
// not: int.udiv
// not: 1023
// not: 576
// check: store.global
---
// One more, and each is needed.
kernel __attribute__((reqd_work_group_size(193, 1, 1))) void k(global int *out) {
    int id = get_local_id(0) + 384;
    if (id < 576) out[id % 576] = id & 511;
}
// check: 576:i32
// unordered: int.urem
// unordered: 511:i32
---
// A counter that may start below zero keeps its sign.
kernel void k(global int *out, int start) {
    for (int round = start; round < 8; round++) *out++ = round / 3;
}
// check: int.sdiv
