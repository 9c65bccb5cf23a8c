// Drivers read a local array word by word, so its neighbours are read together here, as far as they are aligned.
// run: inline, clean_up, resolve_spaces, clean_up, merge_local_accesses
// target: explicit_workgroup_layout = true
kernel void k(global float *out) {
  local float tile[64];
  tile[get_local_id(0)] = out[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_local_id(0)] = tile[3] * tile[4] * tile[5] * tile[6] * tile[7];
}
// check: load.local.4
// check: load.local.16
// not: load.local
