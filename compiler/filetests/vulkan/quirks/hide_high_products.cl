// run: inline, clean_up, hide_high_products
// target: quirks.drops_high_products = true
kernel void k(global uint *data) { data[0] = data[1] / 641 + data[2] * 3; }
// check: $(quotient=$V): i32 = int.udiv
// check: int.xor $quotient
// not: xor
