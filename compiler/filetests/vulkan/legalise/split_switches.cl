// A switch of 80 cases becomes eight of ten.
// run: inline, clean_up, split_switches
#define ONE(n) case n: p[n] = n; break;
#define FIVE(n) ONE(n) ONE(n + 1) ONE(n + 2) ONE(n + 3) ONE(n + 4)
#define TWENTY(n) FIVE(n) FIVE(n + 5) FIVE(n + 10) FIVE(n + 15)
kernel void k(global int *p, int x) {
    switch (x) { TWENTY(0) TWENTY(20) TWENTY(40) TWENTY(60) }
}
// check: int_test.uless $V, 40:i32
// check: int_test.uless $V, 20:i32
// check: int_test.uless $V, 10:i32
// check: switch $V, $B(), 0 $B()
// sameln: 9 $B()
// not: 10 $B()
// check: switch $V, $B(), 10 $B()
