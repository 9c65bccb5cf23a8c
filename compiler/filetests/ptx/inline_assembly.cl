// emit:
kernel void k(global int *a) { asm("add.s32 %0, %0, %1;" : "+r"(a[0]) : "n"(-3)); }
// regex: R=%r\d+
// check: mov.b32 $(tied=$R), $R;
// nextln: add.s32 $tied, $tied, -3;
---
// emit:
// error: inline assembly in `k` needs a constant
kernel void k(global int *a, int n) { asm("mov.s32 %0, %1;" : "=r"(a[0]) : "n"(n)); }
---
// emit:
// error: has the constraint `=*m`, which names no register
kernel void k(global int *a) { asm("st.global.s32 %0, 1;" : "=m"(a[0])); }
