// Computes y = a * x + y on the first device of the Pyroclast platform, through the system's ICD loader.
// Build with: cc examples/saxpy.c -lOpenCL -o saxpy
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1 << 16, MAX_PLATFORMS = 16 };

static const char *SOURCE = "kernel void saxpy(float a, global const float *x, global float *y) {\n"
                            "  size_t i = get_global_id(0);\n"
                            "  y[i] = a * x[i] + y[i];\n"
                            "}\n";

static void check(cl_int status, const char *step) {
  if (status != CL_SUCCESS) {
    fprintf(stderr, "%s failed with OpenCL error %d; `pyroclast doctor` may say why\n", step, status);
    exit(1);
  }
}

static cl_platform_id find_pyroclast(void) {
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint count;
  check(clGetPlatformIDs(MAX_PLATFORMS, platforms, &count), "listing the platforms");
  for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++) {
    char name[256];
    check(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL), "naming a platform");
    if (strcmp(name, "Pyroclast") == 0) return platforms[i];
  }
  fprintf(stderr, "Pyroclast is not registered with the ICD loader\n");
  exit(1);
}

static cl_kernel build_kernel(cl_context context, cl_device_id device) {
  cl_int status;
  cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
  check(status, "creating the program");
  status = clBuildProgram(program, 1, &device, "", NULL, NULL);
  if (status != CL_SUCCESS) {
    static char log[1 << 16];
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    fprintf(stderr, "%s\n", log);
  }
  check(status, "building the program");
  cl_kernel kernel = clCreateKernel(program, "saxpy", &status);
  check(status, "creating the kernel");
  clReleaseProgram(program);
  return kernel;
}

int main(void) {
  static float x[COUNT], y[COUNT];
  const float a = 2;
  for (int i = 0; i < COUNT; i++) x[i] = i, y[i] = 1;

  cl_int status;
  cl_device_id device;
  char name[256];
  check(clGetDeviceIDs(find_pyroclast(), CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
  check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "naming the device");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "creating the context");
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
  check(status, "creating the queue");
  cl_mem x_buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, x, &status);
  check(status, "creating x");
  cl_mem y_buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof y, y, &status);
  check(status, "creating y");

  cl_kernel kernel = build_kernel(context, device);
  check(clSetKernelArg(kernel, 0, sizeof a, &a), "passing a");
  check(clSetKernelArg(kernel, 1, sizeof x_buffer, &x_buffer), "passing x");
  check(clSetKernelArg(kernel, 2, sizeof y_buffer, &y_buffer), "passing y");
  size_t items = COUNT;
  check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL), "launching the kernel");
  check(clEnqueueReadBuffer(queue, y_buffer, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL), "reading y");

  clReleaseKernel(kernel);
  clReleaseMemObject(x_buffer);
  clReleaseMemObject(y_buffer);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);

  int right = 0;
  for (int i = 0; i < COUNT; i++) right += y[i] == 2.0f * i + 1;
  printf("saxpy on %s: %d of %d results are right\n", name, right, COUNT);
  return right != COUNT;
}
