constant uint factors[] = { 2, 3, 5, 7 };

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void run(global uint *out, global const uint *in) {
    local uint tile[64];
    size_t g = get_global_id(0), l = get_local_id(0);
    tile[l] = in[g];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = tile[63 - l] * factors[g % 4];
}
