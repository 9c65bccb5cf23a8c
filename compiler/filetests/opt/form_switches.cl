// Tests against constants become cases, and the arms meet in one block.
// run: inline, clean_up, form_switches
#define ARM(n) if (x == 10 * (n)) y = p[n]; else
#define THREE(n) ARM(n) ARM(n + 1) ARM(n + 2)
kernel void k(global int *p, int x) { int y; THREE(0) THREE(3) THREE(6) THREE(9) y = x; *p = y; }
// not: branch
// check: switch
// sameln: 110 $B()
// check: $B($V: i32):
// not: i32):
---
// Other tests choose the number of a case.
// run: inline, clean_up, form_switches
#define ARM(n) if (x < 10 * (n)) y = p[n]; else
#define THREE(n) ARM(n) ARM(n + 1) ARM(n + 2)
kernel void k(global int *p, int x) { int y; THREE(0) THREE(3) THREE(6) THREE(9) y = x; *p = y; }
// not: branch
// check: select $V, 12:i32, 0:i32
// check: $(number=$V): i32 = select $V, 1:i32, $V
// nextln: switch $number
---
// A short chain stays.
// run: inline, clean_up, form_switches
#define ARM(n) if (x == 10 * (n)) y = p[n]; else
#define THREE(n) ARM(n) ARM(n + 1) ARM(n + 2)
kernel void k(global int *p, int x) { int y; THREE(0) y = x; *p = y; }
// not: switch
