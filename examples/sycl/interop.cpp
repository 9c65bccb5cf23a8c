// Kernel bundles made at run time, and SYCL objects that cross into OpenCL and back.
// Usage: interop scale.spv, where the module was compiled from scale.cl.
#define CL_TARGET_OPENCL_VERSION 300
#include <sycl/backend/opencl.hpp>
#include <sycl/sycl.hpp>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <vector>

namespace ext = sycl::ext::oneapi::experimental;

constexpr auto opencl = sycl::backend::opencl;
constexpr size_t count = 1000;
constexpr sycl::specialization_id<int> factor_id{1};

static std::vector<std::byte> spirv;

static void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

static cl_program native_program(const sycl::queue &queue) {
  const char *source = "kernel void scale(global int *data, int factor) { data[get_global_id(0)] *= factor; }";
  cl_context context = sycl::get_native<opencl>(queue.get_context());
  cl_int status;
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, &status);
  check(status);
  check(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  check(clReleaseContext(context));
  return program;
}

static cl_kernel native_kernel(const sycl::queue &queue) {
  cl_program program = native_program(queue);
  cl_int status;
  cl_kernel kernel = clCreateKernel(program, "scale", &status);
  check(status);
  check(clReleaseProgram(program));
  return kernel;
}

static void launch(sycl::queue &queue, const sycl::kernel &kernel, int *data) {
  queue.submit([&](sycl::handler &handler) {
    handler.set_args(data, 3);
    handler.parallel_for(sycl::range(count), kernel);
  });
}

// Each of these multiplies the data by 3.

static void compiled_and_linked(sycl::queue &queue, int *data) {
  auto input = sycl::get_kernel_bundle<sycl::bundle_state::input>(queue.get_context(), {sycl::get_kernel_id<class Scale>()});
  input.set_specialization_constant<factor_id>(3);
  auto bundle = sycl::link(sycl::compile(input));
  queue.submit([&](sycl::handler &handler) {
    handler.use_kernel_bundle(bundle);
    handler.parallel_for<class Scale>(count, [=](sycl::item<1> item, sycl::kernel_handler constants) {
      data[item] *= constants.get_specialization_constant<factor_id>();
    });
  });
}

static void bundle_from_spirv(sycl::queue &queue, int *data) {
  auto source = ext::create_kernel_bundle_from_source(queue.get_context(), ext::source_language::spirv, spirv);
  launch(queue, ext::build(source).ext_oneapi_get_kernel("scale"), data);
}

static void kernel_from_opencl(sycl::queue &queue, int *data) {
  cl_kernel kernel = native_kernel(queue);
  launch(queue, sycl::make_kernel<opencl>(kernel, queue.get_context()), data);
  check(clReleaseKernel(kernel));
}

static void queue_into_opencl(sycl::queue &queue, int *data) {
  cl_command_queue native = sycl::get_native<opencl>(queue);
  cl_kernel kernel = native_kernel(queue);
  const int factor = 3;
  check(clSetKernelArgSVMPointer(kernel, 0, data));
  check(clSetKernelArg(kernel, 1, sizeof factor, &factor));
  check(clEnqueueNDRangeKernel(native, kernel, 1, nullptr, &count, nullptr, 0, nullptr, nullptr));
  check(clFinish(native));
  check(clReleaseKernel(kernel));
  check(clReleaseCommandQueue(native));
}

static void buffer_into_opencl(sycl::queue &queue, int *data) {
  cl_kernel kernel = native_kernel(queue);
  {
    sycl::buffer buffer(data, sycl::range(count));
    queue.submit([&](sycl::handler &handler) {
      sycl::accessor access(buffer, handler);
      handler.host_task([=](sycl::interop_handle handle) {
        cl_mem memory = handle.get_native_mem<opencl>(access)[0];
        cl_command_queue native = handle.get_native_queue<opencl>();
        const int factor = 3;
        check(clSetKernelArg(kernel, 0, sizeof memory, &memory));
        check(clSetKernelArg(kernel, 1, sizeof factor, &factor));
        check(clEnqueueNDRangeKernel(native, kernel, 1, nullptr, &count, nullptr, 0, nullptr, nullptr));
        check(clFinish(native));
      });
    });
  }
  check(clReleaseKernel(kernel));
}

static void buffer_from_opencl(sycl::queue &queue, int *data) {
  cl_context context = sycl::get_native<opencl>(queue.get_context());
  cl_int status;
  cl_mem memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof(int), data, &status);
  check(status);
  {
    auto buffer = sycl::make_buffer<opencl, int>(memory, queue.get_context());
    queue.submit([&](sycl::handler &handler) {
      sycl::accessor access(buffer, handler, sycl::read_only);
      handler.parallel_for(count, [=](sycl::id<1> index) { data[index] = 3 * access[index]; });
    }).wait();
  }
  check(clReleaseMemObject(memory));
  check(clReleaseContext(context));
}

int main(int argc, char **argv) {
  std::ifstream file(argc == 2 ? argv[1] : "", std::ios::binary);
  if (!file) {
    std::fprintf(stderr, "usage: %s scale.spv\n", argv[0]);
    return 2;
  }
  for (char byte; file.get(byte);) spirv.push_back(std::byte(byte));

  const std::pair<const char *, void (*)(sycl::queue &, int *)> ways[] = {
      {"a bundle, compiled and linked", compiled_and_linked},
      {"a bundle from SPIR-V", bundle_from_spirv},
      {"a kernel from OpenCL", kernel_from_opencl},
      {"a queue into OpenCL", queue_into_opencl},
      {"a buffer into OpenCL", buffer_into_opencl},
      {"a buffer from OpenCL", buffer_from_opencl},
  };
  sycl::queue queue;
  int *data = sycl::malloc_shared<int>(count, queue);
  int failures = 0;
  for (auto [name, multiply] : ways) {
    std::iota(data, data + count, 0);
    try {
      multiply(queue, data);
      queue.wait_and_throw();
    } catch (const std::exception &error) {
      std::printf("%s\n", error.what());
    }
    const bool right = std::all_of(data, data + count, [&](const int &value) { return value == 3 * (&value - data); });
    std::printf("%s: %s\n", name, right ? "ok" : "FAILED");
    failures += !right;
  }
  sycl::free(data, queue);
  return failures != 0;
}
