// In a long run of bit operations, sums become products with a hidden one.
// options: -DROUNDS=16
// target: adds_on_multiplier = true
kernel void k(global uint *p, uint a, uint b) {
#pragma unroll
    for (int i = 0; i < ROUNDS; i++) a += (a ^ b) & (a >> 3 | b << 5);
    *p = a;
}
// check: $(one=$V): i32 = int.xor $V, 1:i32
// nextln: int.mul $V, $one
---
// A short one is not worth the register.
// options: -DROUNDS=2
// target: adds_on_multiplier = true
kernel void k(global uint *p, uint a, uint b) {
#pragma unroll
    for (int i = 0; i < ROUNDS; i++) a += (a ^ b) & (a >> 3 | b << 5);
    *p = a;
}
// not: int.mul
