// A large function is inlined at a few sites.
// run: inline
#define STEP x = x * x + 7;
#define TEN(code) code code code code code code code code code code
int large(int x) { TEN(TEN(TEN(STEP))) return x; }
kernel void k(global int *p) { *p = large(large(*p)); }
// not: call
---
// At many, it is called.
// run: inline
#define STEP x = x * x + 7;
#define TEN(code) code code code code code code code code code code
int large(int x) { TEN(TEN(TEN(STEP))) return x; }
kernel void k(global int *p) { TEN(*p = large(*p);) }
// check: $(large=fn\d+) "large" -> i32
// check: call.$large
---
// Unless that would keep its caller's variables in memory.
// run: inline
#define STEP x = x * x + 7;
#define TEN(code) code code code code code code code code code code
void large(int *at) { int x = *at; TEN(TEN(TEN(STEP))) *at = x; }
kernel void k(global int *p) { int x = *p; TEN(large(&x);) *p = x; }
// not: call
---
// The source can ask for a call, but not of a function that uses an image.
// run: inline
__attribute__((noinline)) int twice(int x) { return 2 * x; }
__attribute__((noinline)) int width(read_only image2d_t image) { return get_image_width(image); }
kernel void k(global int *p, read_only image2d_t image) { *p = twice(width(image)); }
// check: "twice" -> i32 inline never
// check: kernel
// not: call
// check: image_fact.size.0
// check: call
