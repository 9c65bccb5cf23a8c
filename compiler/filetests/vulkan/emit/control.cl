// Cases that fall through need no label, so each has one phi.
// emit:
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k(global int *p, int x) {
    switch (x) {
    case 0: x += p[0];
    case 1: x *= p[1];
    case 2: x -= p[2];
    }
    *p = x;
}
// not: OpSwitch
// check: OpPhi
// check: OpPhi
// check: OpPhi
// not: OpPhi
---
// A loop keeps its hint.
// emit:
kernel void k(global int *p) {
#pragma unroll 1
    for (int i = 0; i < 4; i++) p[i] = i;
}
// check: OpLoopMerge $ID $ID DontUnroll
---
// The reduction of large angles is too long to run for every angle.
// emit:
kernel void k(global float *p) { p[0] = sin(p[0]); }
// check: OpSelectionMerge $ID DontFlatten
