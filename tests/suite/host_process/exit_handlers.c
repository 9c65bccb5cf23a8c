// Collects results in a handler that runs before the GPU driver's own, and in two that were registered before those.
enum { COUNT = 1 << 20 };
static cl_uint words[COUNT];
static cl_mem memory;
static _Atomic int called;

static void CL_CALLBACK call(cl_event event, cl_int state, void *data) { called = 1; }

// Each call needs a kernel that was never compiled, the queue's worker, and a callback.
static void add_one(const char *who) {
    char source[200];
    cl_event read;
    sprintf(source, "kernel void k(global uint *v) { v[get_global_id(0)] += 1 + v[0] / %u; }", 1000 + words[0]);
    launch(source, memory, COUNT);
    called = 0;
    CHECK(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, sizeof words, words, 0, NULL, &read));
    CHECK(clSetEventCallback(read, CL_COMPLETE, call, NULL));
    CHECK(clFlush(queue));
    while (!called) usleep(100);
    printf("%s %u\n", who, words[COUNT - 1]);
}

static void late(void) {
    CHECK(clFinish(queue));
    printf("pending %u\n", words[COUNT - 1]);
}

static void early(void) { add_one("early handler"); }

__attribute__((destructor)) static void last(void) { add_one("destructor"); }

int main(void) {
    atexit(early);
    start();
    memory = buffer(sizeof words, words);
    launch("kernel void k(global uint *v) { v[get_global_id(0)] = 7; }", memory, COUNT);
    CHECK(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, sizeof words, words, 0, NULL, NULL));
    atexit(late);
}
