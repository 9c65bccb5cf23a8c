// A function on values stays a call, and gives several results in a struct.
// target: keeps_calls = true
// emit:
__attribute__((noinline)) float2 turn(float2 z) { return (float2)(-z.y, z.x); }
kernel void k(global float2 *p) { *p = turn(*p); }
// check: OpFunctionCall
// nextln: OpCompositeExtract
// nextln: OpCompositeExtract
// check: DontInline
// check: OpReturnValue
---
// One that reaches memory through an argument does not.
// target: keeps_calls = true
// emit:
__attribute__((noinline)) void clear(global int *p) { *p = 0; }
kernel void k(global int *p) { clear(p); }
// not: OpFunctionCall
---
// A built-in is called where its copies would be too many.
// target: keeps_calls = true
// emit:
#define TEN(code) code code code code code code code code code code
kernel void k(global float *p) { TEN(TEN(*p = pow(*p, p[1]);)) }
// check: OpFunctionCall
