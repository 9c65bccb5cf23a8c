// The bandwidth of a = b + 3c: in SYCL on each kind of allocation, and in OpenCL C on buffers of the same device.
// Usage: triad [millions of elements]
#define CL_TARGET_OPENCL_VERSION 300
#include <sycl/backend/opencl.hpp>
#include <sycl/sycl.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

constexpr auto opencl = sycl::backend::opencl;
constexpr int rounds = 5, launches = 10;
constexpr float factor = 3, b_value = 1, c_value = 2;

static void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

static void verify(const std::vector<float> &a) {
  if (size_t(std::count(a.begin(), a.end(), b_value + factor * c_value)) != a.size()) throw std::runtime_error("wrong result");
}

// In GB/s, of the best round.
template <class Launch, class Wait> static double bandwidth(size_t count, Launch launch, Wait wait) {
  double best = 0;
  for (int round = 0; round < rounds; round++) {
    wait();
    const auto start = std::chrono::steady_clock::now();
    for (int index = 0; index < launches; index++) launch();
    wait();
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, launches * 3.0 * count * sizeof(float) / time.count());
  }
  return best;
}

static double in_sycl(sycl::queue &queue, size_t count, sycl::usm::alloc kind, bool prefetch = false) {
  float *a = sycl::malloc<float>(count, queue, kind), *b = sycl::malloc<float>(count, queue, kind),
        *c = sycl::malloc<float>(count, queue, kind);
  if (!a || !b || !c) throw std::bad_alloc();
  if (prefetch)
    for (float *array : {a, b, c}) queue.prefetch(array, count * sizeof(float));
  queue.fill(b, b_value, count);
  queue.fill(c, c_value, count);
  const auto launch = [&] { queue.parallel_for(count, [=](sycl::id<1> i) { a[i] = b[i] + factor * c[i]; }); };
  const double result = bandwidth(count, launch, [&] { queue.wait(); });
  std::vector<float> host(count);
  queue.copy(a, host.data(), count).wait();
  verify(host);
  for (float *array : {a, b, c}) sycl::free(array, queue);
  return result;
}

static double in_opencl(sycl::queue &sycl_queue, size_t count) {
  const char *source = R"(
    kernel void triad(global float *a, global const float *b, global const float *c, float factor) {
      size_t i = get_global_id(0);
      a[i] = b[i] + factor * c[i];
    })";
  cl_context context = sycl::get_native<opencl>(sycl_queue.get_context());
  cl_command_queue queue = sycl::get_native<opencl>(sycl_queue);
  cl_int status;
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, &status);
  check(status);
  check(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  cl_kernel kernel = clCreateKernel(program, "triad", &status);
  check(status);
  const size_t bytes = count * sizeof(float);
  const float values[] = {0, b_value, c_value};
  cl_mem buffers[3];
  for (int index = 0; index < 3; index++) {
    buffers[index] = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, &status);
    check(status);
    check(clEnqueueFillBuffer(queue, buffers[index], &values[index], sizeof(float), 0, bytes, 0, nullptr, nullptr));
    check(clSetKernelArg(kernel, index, sizeof(cl_mem), &buffers[index]));
  }
  check(clSetKernelArg(kernel, 3, sizeof factor, &factor));
  const auto launch = [&] { check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &count, nullptr, 0, nullptr, nullptr)); };
  const double result = bandwidth(count, launch, [&] { check(clFinish(queue)); });
  std::vector<float> host(count);
  check(clEnqueueReadBuffer(queue, buffers[0], CL_TRUE, 0, bytes, host.data(), 0, nullptr, nullptr));
  verify(host);
  for (cl_mem buffer : buffers) check(clReleaseMemObject(buffer));
  check(clReleaseKernel(kernel));
  check(clReleaseProgram(program));
  check(clReleaseCommandQueue(queue));
  check(clReleaseContext(context));
  return result;
}

int main(int argc, char **argv) try {
  const size_t count = std::stoul(argc > 1 ? argv[1] : "64") << 20;
  sycl::queue queue(sycl::property::queue::in_order{});
  std::printf("%s, %zu floats\n", queue.get_device().get_info<sycl::info::device::name>().c_str(), count);
  const double native = in_opencl(queue, count);
  std::printf("OpenCL C, buffers:        %8.1f GB/s\n", native);
  const double device = in_sycl(queue, count, sycl::usm::alloc::device);
  std::printf("SYCL, device allocations: %8.1f GB/s, %.2f of OpenCL C\n", device, device / native);
  const double shared = in_sycl(queue, count, sycl::usm::alloc::shared);
  std::printf("SYCL, shared allocations: %8.1f GB/s, %.2f of device allocations\n", shared, shared / device);
  const double prefetched = in_sycl(queue, count, sycl::usm::alloc::shared, true);
  std::printf("The same, prefetched:     %8.1f GB/s, %.2f of device allocations\n", prefetched, prefetched / device);
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
