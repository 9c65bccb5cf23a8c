// Counts the primes below a limit. Each MPI rank takes a share of the numbers, on the first device that it is offered.
// Build with: mpicc examples/mpi.c -lOpenCL -o primes
// Run with:   mpiexec -n 4 pyroclast run --devices rank -- ./primes
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <mpi.h>
#include <stdio.h>

enum { LIMIT = 100000 };

static const char *SOURCE = "kernel void count_primes(global int *count, int rank, int ranks) {\n"
                            "  int n = get_global_id(0) * ranks + rank, divisor = 2;\n"
                            "  while (divisor * divisor <= n && n % divisor != 0) divisor++;\n"
                            "  if (n >= 2 && divisor * divisor > n) atomic_inc(count);\n"
                            "}\n";

static void require(cl_int status, int line) {
  if (status != CL_SUCCESS) {
    fprintf(stderr, "OpenCL error %d at line %d\n", status, line);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}
#define REQUIRE(status) require(status, __LINE__)

static int count_share(cl_device_id device, int rank, int ranks) {
  cl_int status, count = 0;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  REQUIRE(status);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
  REQUIRE(status);
  cl_mem counter = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof count, &count, &status);
  REQUIRE(status);

  // Every rank builds the program. One of them compiles it, and the others find it in the cache.
  cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
  REQUIRE(status);
  REQUIRE(clBuildProgram(program, 0, NULL, "", NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, "count_primes", &status);
  REQUIRE(status);

  size_t numbers = (LIMIT - rank + ranks - 1) / ranks;
  REQUIRE(clSetKernelArg(kernel, 0, sizeof counter, &counter));
  REQUIRE(clSetKernelArg(kernel, 1, sizeof rank, &rank));
  REQUIRE(clSetKernelArg(kernel, 2, sizeof ranks, &ranks));
  REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &numbers, NULL, 0, NULL, NULL));
  REQUIRE(clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof count, &count, 0, NULL, NULL));
  return count;
}

int main(int argc, char **argv) {
  int rank, ranks, total;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  cl_platform_id platform;
  cl_device_id device;
  char name[256], driver[256];
  REQUIRE(clGetPlatformIDs(1, &platform, NULL));
  REQUIRE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
  REQUIRE(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
  REQUIRE(clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof driver, driver, NULL));

  int count = count_share(device, rank, ranks);
  printf("rank %d has %s, driver %s\n", rank, name, driver);
  MPI_Reduce(&count, &total, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("%d primes below %d\n", total, LIMIT);
  MPI_Finalize();
}
