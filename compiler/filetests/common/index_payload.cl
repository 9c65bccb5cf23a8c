// A large argument is read where it lies, at constant offsets too.
// target: push_constant_bytes = 128
typedef struct { int count, table[100]; } Table;
kernel void k(global int *out, Table t) { *out = t.table[*out] + t.count; }
// check: "private_memory_size":0
---
// One that is changed is copied.
// target: push_constant_bytes = 128
typedef struct { int count, table[100]; } Table;
kernel void k(global int *out, Table t) {
    t.table[out[1]] = 0;
    *out = t.table[*out];
}
// check: store.array.private
// check: load.array.private
---
// So is a row of pointers, which must be known to lead to the kernel's buffers.
// target: push_constant_bytes = 8
#define FOUR(name) global int *name##0, global int *name##1, global int *name##2, global int *name##3
kernel void k(FOUR(a), FOUR(b), FOUR(c)) {
    global int *all[] = {a0, a1, a2, a3, b0, b1, b2, b3, c0, c1, c2, c3};
    *all[get_global_id(0)] = 1;
}
// check: load.array.private
---
// Calls hand a struct on by copying it, in a loop if it is long.
// target: push_constant_bytes = 128
typedef struct { char short_table[201]; } Short;
typedef struct { char long_table[2001]; } Long;
int look_up(Short s, Long l, int i) { return s.short_table[i] + l.long_table[i]; }
kernel void k(global int *out, Short s, Long l) { *out = look_up(s, l, *out); }
// check: "private_memory_size":0
