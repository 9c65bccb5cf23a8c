// Tests against constants become cases, and the arms meet in one block.
// run: inline, clean_up, form_switches
kernel void k(global int *p, int x) {
    int y = x;
    if (x == 0) y = p[0];
    else if (x == 10) y = p[1];
    else if (x == 20) y = p[2];
    else if (x == 30) y = p[3];
    else if (x == 40) y = p[4];
    else if (x == 50) y = p[5];
    else if (x == 60) y = p[6];
    else if (x == 70) y = p[7];
    else if (x == 80) y = p[8];
    else if (x == 90) y = p[9];
    else if (x == 100) y = p[10];
    else if (x == 110) y = p[11];
    *p = y;
}
// not: branch
// check: switch
// sameln: 110 $B()
// check: $B($V: i32):
// not: i32):
---
// Other tests choose the number of a case.
// run: inline, clean_up, form_switches
kernel void k(global int *p, int x) {
    int y = x;
    if (x < 0) y = p[0];
    else if (x < 10) y = p[1];
    else if (x < 20) y = p[2];
    else if (x < 30) y = p[3];
    else if (x < 40) y = p[4];
    else if (x < 50) y = p[5];
    else if (x < 60) y = p[6];
    else if (x < 70) y = p[7];
    else if (x < 80) y = p[8];
    else if (x < 90) y = p[9];
    else if (x < 100) y = p[10];
    else if (x < 110) y = p[11];
    *p = y;
}
// not: branch
// check: select $V, 12:i32, 0:i32
// check: $(number=$V): i32 = select $V, 1:i32, $V
// nextln: switch $number
---
// A short chain stays.
// run: inline, clean_up, form_switches
kernel void k(global int *p, int x) {
    int y = x;
    if (x == 0) y = p[0];
    else if (x == 10) y = p[1];
    else if (x == 20) y = p[2];
    *p = y;
}
// not: switch
