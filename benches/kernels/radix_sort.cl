// One pass of a stable sort on four bits. Follows scan.cl in its program.
#define DIGITS 16

// Sorts each group's keys by the digit, a bit at a time, and counts each digit.
kernel void sort_blocks(global const uint *in, global uint *out, global uint *counts, uint shift) {
  local uint sums[GROUP], keys[GROUP], histogram[DIGITS];
  uint l = get_local_id(0), key = in[get_global_id(0)];
  if (l < DIGITS) histogram[l] = 0;
  for (uint bit = shift; bit < shift + 4; bit++) {
    uint one = key >> bit & 1;
    uint zeros_before = scan_group(!one, sums);
    keys[one ? sums[GROUP - 1] + l - zeros_before : zeros_before] = key;
    barrier(CLK_LOCAL_MEM_FENCE);
    key = keys[l];
  }
  out[get_global_id(0)] = key;
  atomic_inc(&histogram[key >> shift & 15]);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (l < DIGITS) counts[l * get_num_groups(0) + get_group_id(0)] = histogram[l];
}

// `offsets` is the exclusive scan of the counts.
kernel void scatter(global const uint *in, global uint *out, global const uint *offsets, uint shift) {
  local uint digits[GROUP], starts[DIGITS];
  uint l = get_local_id(0), key = in[get_global_id(0)], digit = key >> shift & 15;
  digits[l] = digit;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (l == 0 || digits[l - 1] != digit) starts[digit] = l;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[offsets[digit * get_num_groups(0) + get_group_id(0)] + l - starts[digit]] = key;
}
