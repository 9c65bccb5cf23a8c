// Exits while a read waits for a kernel. A handler frees the read's memory, and releases what the program holds.
#include <sys/mman.h>

enum { SIZE = 4 << 20 };
static void *target;
static cl_mem memory;

static void release(void) {
    munmap(target, SIZE);
    CHECK(clReleaseMemObject(memory));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context));
    usleep(300000);
    puts("released");
}

int main(void) {
    start();
    target = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memory = buffer(SIZE, target);
    launch("kernel void k(global uint *v) { for (int i = 0; i < 999; i++) v[get_global_id(0)] += v[0] ^ i; }",
           memory, 1 << 16);
    CHECK(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, SIZE, target, 0, NULL, NULL));
    atexit(release);
}
