// Goes before each of the C programs here.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(status) \
    do { \
        if ((status) != CL_SUCCESS) fprintf(stderr, "%s failed\n", #status), _exit(1); \
    } while (0)

static cl_context context;
static cl_command_queue queue;
static cl_int status;

static void start(void) {
    cl_platform_id platform;
    cl_device_id device;
    alarm(100);
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    CHECK(status);
    queue = clCreateCommandQueue(context, device, 0, &status);
    CHECK(status);
}

static cl_mem buffer(size_t size, void *contents) {
    cl_mem memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, contents, &status);
    CHECK(status);
    return memory;
}

// Builds the kernel `k`, whose one argument is a buffer, and enqueues it.
static void launch(const char *source, cl_mem memory, size_t items) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", &status);
    CHECK(clSetKernelArg(kernel, 0, sizeof memory, &memory));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseProgram(program));
}
