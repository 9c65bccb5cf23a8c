// DPC++'s own extensions.
#include "checks.hpp"

#include <cmath>
#include <numeric>
#include <sycl/ext/intel/math.hpp>

namespace ext = sycl::ext::oneapi::experimental;

const sycl::nd_range<1> grid(64, 64);

ext::device_global<long> total;
ext::device_global<int[3]> parts;

CHECK(device_globals) {
  int three[3] = {1, 2, 3};
  long sum = 10;
  q.copy(three, parts).wait();
  q.copy(&sum, total).wait();
  q.single_task([] {
    total += parts[0] + parts[1] + parts[2];
    parts[1] = 7;
  }).wait();
  q.copy(total, &sum).wait();
  q.copy(parts, three, 2, 1).wait();
  EXPECT(sum == 16 && three[0] == 7 && three[1] == 3);
}

CHECK(intel_math) {
  auto out = shared<float>(q, 1);
  out[0] = 0.5f;
  q.single_task([p = out.data()] {
    namespace math = sycl::ext::intel::math;
    *p = math::float2int_rn(*p * 7) + math::brev(1u << 30) + math::erfinv(*p) + math::saturate(*p * 9);
  }).wait();
  EXPECT(std::fabs(out[0] - 7.476936f) < 1e-4f);
}

CHECK(block_loads_and_sorting) {
  int *data = sycl::malloc_shared<int>(128, q);
  for (int i = 0; i < 128; i++) data[i] = i * 37 % 128;
  const size_t bytes = ext::default_sorters::group_sorter<int>::memory_required(sycl::memory_scope::work_group, 64);
  q.submit([&](sycl::handler &h) {
    sycl::local_accessor<std::byte> scratch(bytes, h);
    h.parallel_for(grid, [=](sycl::nd_item<1> it) {
      const auto sg = it.get_sub_group();
      int *own = data + sg.get_group_linear_id() * sg.get_local_linear_range(), value;
      ext::group_load(sg, own, value);
      value = ext::sort_over_group(ext::group_with_scratchpad(it.get_group(), sycl::span(&scratch[0], bytes)), value);
      ext::group_store(sg, value, own);
    });
  }).wait();
  EXPECT(std::is_sorted(data, data + 64) && data[0] == 0 && data[1] > 0);
  sycl::free(data, q);
}

CHECK(copies_in_two_dimensions) {
  auto from = shared<int>(q, 64), to = shared<int>(q, 64);
  std::iota(from.begin(), from.end(), 0);
  q.ext_oneapi_copy2d(from.data(), 8, to.data(), 16, 3, 4).wait();
  EXPECT(to[2] == 2 && to[3] == 0 && to[49] == 25);
}

CHECK(work_group_memory) {
  auto out = shared<int>(q, 64);
  q.submit([&](sycl::handler &h) {
    ext::work_group_memory<int[64]> tile(h);
    h.parallel_for(grid, ext::properties{ext::work_group_size<64>}, [=, out = out.data()](sycl::nd_item<1> it) {
      const auto l = sycl::ext::oneapi::this_work_item::get_nd_item<1>().get_local_id(0);
      tile[l] = l;
      sycl::group_barrier(it.get_group());
      out[l] = tile[63 - l];
    });
  }).wait();
  EXPECT(out[0] == 63 && out[63] == 0);
}
