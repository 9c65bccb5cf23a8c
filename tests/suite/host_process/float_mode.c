// Works out constants and variables that each mode would change, under the mode that the argument names.
#include <fenv.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

static const char *SOURCE =
    "float sum(float a, float b) { return a + b; }"
    "float rounded(int i) { return i; }"
    "kernel void k(global uint *v) {"
    "    v[2] = as_uint(as_float(v[0]) + as_float(v[1]));"
    "    v[0] = as_uint(sum(1.0f, 1e-10f));"
    "    v[1] = as_uint(rounded(16777217));"
    "\n#ifdef cl_khr_fp64\n"
    "    double tiny = 0x1p-1000;"
    "    v[3] = as_ulong(tiny * 0x1p-70);"
    "\n#endif\n"
    "    if (v[0] == 0) v[3] = sum(INFINITY, -INFINITY) < sum(FLT_MAX, FLT_MAX);"
    "}";

int main(int count, char **arguments) {
    if (!strcmp(arguments[1], "upward")) fesetround(FE_UPWARD);
    if (!strcmp(arguments[1], "trapping")) feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
#ifdef __x86_64__
    if (!strcmp(arguments[1], "flushing")) _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
    int rounding = fegetround(), traps = fegetexcept();
    cl_uint words[4] = {0x3f800000, 0x2edbe6ff, 0, 0x10};
    start();
    cl_mem memory = buffer(sizeof words, words);
    launch(SOURCE, memory, 1);
    CHECK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
    int is_kept = fegetround() == rounding && fegetexcept() == traps;
    printf("%x %x %x %x mode %s\n", words[0], words[1], words[2], words[3], is_kept ? "kept" : "changed");
}
