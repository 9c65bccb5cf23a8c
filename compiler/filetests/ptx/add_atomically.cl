// The loop becomes the instruction, whether it loads its guess or keeps what it found.
// options: -cl-denorms-are-zero
// emit:
kernel void k(volatile global float *sum, global double *wide, float term) {
    float guess;
    do guess = *sum; while (atomic_cmpxchg((global int *)sum, as_int(guess), as_int(guess - term)) != as_int(guess));
    long found = 0, last;
    do last = found; while ((found = atom_cmpxchg((global long *)wide, last, as_long(as_double(last) + term))) != last);
}
// not: cas
// check: neg.f32
// not: cas
// check: global.add.f32
// not: cas
// check: global.add.f64
// not: cas
---
// One that guesses the same each time waits for that value.
// emit:
kernel void k(global int *sum, float guess) {
    while (atomic_cmpxchg(sum, as_int(guess), as_int(guess + 1)) != as_int(guess));
}
// not: global.add.f32
// check: cas.b32
---
// One that counts its rounds needs them.
// emit:
kernel void k(global int *sum) {
    int found = 0, last, rounds = 0;
    do last = found, rounds++; while ((found = atomic_cmpxchg(sum, last, as_int(as_float(last) + 1))) != last);
    sum[1] = rounds;
}
// not: global.add.f32
// check: cas.b32
