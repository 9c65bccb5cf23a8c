// The arrays of 130 calls take the room of one.
uint pick(uint x, uint n) { uint p[1024]; for (uint i = 0; i < n; i++) p[i] = x + i; return p[x % n]; }
#define TEN(code) code code code code code code code code code code
#define STEP *a = pick(*a, n);
kernel void k(global uint *a, uint n) { TEN(TEN(STEP) STEP STEP STEP) }
// check: "private_memory_size":4096
