// Multiplies square matrices of halves on the tensor cores of the first device, checks the result, and times it.
// Build with: cc -O2 examples/gemm.c -lOpenCL -lm -o gemm
// Run with:   ./gemm [SIZE [TILE_M TILE_N TILE_K PART_M PART_N]], in the folder where it was built
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <CL/cl_half.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SAMPLES = 4096 };
static const double TIMED_SECONDS = 0.2;

typedef struct {
  int m, n, k, part_m, part_n;
} Tiling;

static cl_int status;

static void check(const char *step) {
  if (status != CL_SUCCESS) {
    fprintf(stderr, "%s failed with OpenCL error %d\n", step, status);
    exit(1);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

// The kernel's source is this file's name with an `l` added.
static cl_kernel build_gemm(cl_context context, cl_device_id device, Tiling tile, size_t lanes) {
  static char options[256], log[1 << 16];
  const char *source = "#include \"" __FILE__ "l\"\n";
  snprintf(options, sizeof options, "-cl-std=CL3.0 -DLANES=%zu -DTILE_M=%d -DTILE_N=%d -DTILE_K=%d -DPART_M=%d -DPART_N=%d",
           lanes, tile.m, tile.n, tile.k, tile.part_m, tile.part_n);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  if (clBuildProgram(program, 1, &device, options, NULL, NULL) != CL_SUCCESS) {
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    fprintf(stderr, "%s\n", log);
  }
  cl_kernel kernel = clCreateKernel(program, "gemm", &status);
  check("building the kernel");
  return kernel;
}

static cl_half *random_matrix(size_t count) {
  cl_half *matrix = malloc(count * sizeof *matrix);
  for (size_t i = 0; matrix && i < count; i++) matrix[i] = cl_half_from_float(2.0f * rand() / RAND_MAX - 1, CL_HALF_RTE);
  return matrix;
}

// The samples lie in different rows and columns of every tile.
static int count_wrong(const cl_half *a, const cl_half *b, const cl_half *c, size_t size) {
  int wrong = 0;
  for (int sample = 0; sample < SAMPLES; sample++) {
    size_t row = rand() % size, column = rand() % size;
    double sum = 0;
    for (size_t i = 0; i < size; i++) sum += cl_half_to_float(a[row * size + i]) * cl_half_to_float(b[i * size + column]);
    wrong += !(fabs(cl_half_to_float(c[row * size + column]) - sum) <= 1e-3 * fabs(sum) + 1e-5 * size);
  }
  return wrong;
}

int main(int count, char **words) {
  cl_platform_id platform;
  cl_device_id device;
  cl_ulong local_bytes;
  size_t lanes;
  char name[256];
  status = clGetPlatformIDs(1, &platform, NULL);
  check("finding a platform");
  status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  check("finding a device");
  clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
  clGetDeviceInfo(device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes, NULL);
  clGetDeviceInfo(device, CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, sizeof lanes, &lanes, NULL);

  int size = count > 1 ? atoi(words[1]) : 4096;
  Tiling tile = local_bytes >= 128 << 10 ? (Tiling){128, 256, 64, 64, 64}
                : lanes >= 32            ? (Tiling){128, 128, 32, 64, 64}
                                         : (Tiling){32, 32, 16, 16, 16};
  if (count == 7) tile = (Tiling){atoi(words[2]), atoi(words[3]), atoi(words[4]), atoi(words[5]), atoi(words[6])};
  if (size < 1 || tile.m < 1 || tile.n < 1 || tile.k < 1 || size % tile.m || size % tile.n || size % tile.k) {
    fprintf(stderr, "the size must be a multiple of %d, %d and %d\n", tile.m, tile.n, tile.k);
    return 1;
  }

  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check("creating the context");
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
  check("creating the queue");
  cl_kernel kernel = build_gemm(context, device, tile, lanes);
  size_t elements = (size_t)size * size, bytes = elements * sizeof(cl_half);
  cl_half *matrices[3];
  cl_mem buffers[3];
  for (int i = 0; i < 3; i++) {
    matrices[i] = random_matrix(elements);
    buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, matrices[i], &status);
    check("creating a matrix");
    clSetKernelArg(kernel, i, sizeof buffers[i], &buffers[i]);
  }
  clSetKernelArg(kernel, 3, sizeof size, &size);
  clSetKernelArg(kernel, 4, sizeof size, &size);

  // Batches double until one is long enough to time, and the earlier ones bring the GPU up to speed.
  size_t local[] = {tile.m / tile.part_m * (tile.n / tile.part_n) * lanes, 1};
  size_t global[] = {size / tile.n * local[0], size / tile.m};
  double seconds = 0;
  int launches = 1;
  for (; launches <= 2 || seconds < TIMED_SECONDS; launches *= 2) {
    double start = now();
    for (int i = 0; i < launches && status == CL_SUCCESS; i++)
      status = clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL);
    check("launching the kernel");
    status = clFinish(queue);
    check("running the kernel");
    seconds = now() - start;
  }
  status = clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, bytes, matrices[2], 0, NULL, NULL);
  check("reading the result");

  int wrong = count_wrong(matrices[0], matrices[1], matrices[2], size);
  printf("gemm of %d on %s, in tiles of %d x %d x %d: %.4g TFLOP/s, and %d of %d samples are wrong\n", size, name, tile.m,
         tile.n, tile.k, 2.0 * elements * size * (launches / 2) / seconds * 1e-12, wrong, SAMPLES);
  return wrong != 0;
}
