// A strided loop runs several rounds at a time. Its loads are read-only, as all that is written is `restrict`.
// emit:
kernel void k(global int *restrict out, global int *in, int count) {
    for (int at = get_local_id(0); at < count; at += 256) out[at] = in[at] + 1;
}
// check: ld.global.nc
// not: bra
// check: ld.global.nc
// not: bra
// check: ld.global.nc
---
// Without that, no load could pass a store.
// emit:
kernel void k(global int *out, global int *in, int count) {
    for (int at = get_local_id(0); at < count; at += 256) out[at] = in[at] + 1;
}
// not: ld.global.nc
// check: ld.global
// not: ld.global
---
// What a kernel waits for, another may write.
// emit:
kernel void k(global int *restrict out, global int *in, global volatile int *flag) {
    while (!*flag) {}
    *out = *in;
}
// not: ld.global.nc
// check: st.global
---
// The words of a packed struct in local memory are accessed whole where they are aligned.
// emit:
struct __attribute__((packed)) pair { int first, second; };
kernel void k(global int *v) {
    local struct pair pairs[65];
    pairs[get_local_id(0)].second = v[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    v[1] = pairs[v[2]].second;
}
// check: st.shared.b32
// check: ld.shared.b32
