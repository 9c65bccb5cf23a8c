// An access that cannot leave its array is not checked, and a barrier that all reach stays where it is.
// target: machine.checks = true
__attribute__((reqd_work_group_size(64, 1, 1))) kernel void k(int rounds) {
    local volatile int tile[65];
    for (int i = 0; i < rounds; i++) {
        tile[get_local_id(0) + 1] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
// not: atomic
// check: barrier
// not: barrier
// not: atomic
// not: checks
---
// One that can is.
// target: machine.checks = true
__attribute__((reqd_work_group_size(64, 1, 1))) kernel void k() {
    local int tile[64];
    tile[get_local_id(0) + 1] = 1;
}
// check: int_test.uless $V, 253:i64
// check: atomic.exchange.global
// check: "line":5
