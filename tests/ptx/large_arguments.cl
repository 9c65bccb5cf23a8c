// The host gives the same bytes in a buffer, and each work-item compares members of every width and alignment.
#ifndef N
#define N 16
#endif

typedef struct __attribute__((packed)) { uchar tag; uint value; ushort pair[2]; } Odd;
typedef struct { uint count; uchar bytes[N * 4]; ushort shorts[N * 2]; ulong longs[N]; uint4 rows[N]; Odd odd[N]; } Table;
#define DIFFERS(member) (t.member != same->member)
kernel void k(global uint *out, uint before, Table t, global const Table *same) {
    uint g = get_global_id(0), i = g % N;
    out[g] = DIFFERS(count) | DIFFERS(bytes[g % (N * 4)]) << 1 | DIFFERS(shorts[g % (N * 2)]) << 2
        | DIFFERS(longs[i]) << 3 | any(DIFFERS(rows[i])) << 4 | DIFFERS(odd[i].value) << 5
        | DIFFERS(odd[i].pair[g & 1]) << 6 | DIFFERS(odd[N - 1].pair[1]) << 7 | (before != 7) << 8;
}
