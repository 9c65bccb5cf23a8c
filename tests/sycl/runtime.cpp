// SYCL's buffers, allocations, queues and events.
#include "checks.hpp"

#include <numeric>

CHECK(device_information) {
  using namespace sycl::info;
  const auto device = q.get_device();
  for (auto aspect : {sycl::aspect::usm_device_allocations, sycl::aspect::usm_host_allocations, sycl::aspect::usm_shared_allocations,
                      sycl::aspect::queue_profiling, sycl::aspect::atomic64})
    EXPECT(device.has(aspect));
  EXPECT(!device.has(sycl::aspect::usm_system_allocations));
  EXPECT(!device.get_info<device::sub_group_sizes>().empty());
  EXPECT(!device.get_info<device::atomic_memory_order_capabilities>().empty());
  EXPECT(!device.get_info<device::atomic_fence_scope_capabilities>().empty());
  EXPECT(device.get_info<device::max_num_sub_groups>() > 0);
  EXPECT(device.get_info<device::max_work_item_sizes<3>>()[2] > 0);
  const auto id = sycl::get_kernel_id<class Empty>();
  const auto kernel = sycl::get_kernel_bundle<sycl::bundle_state::executable>(q.get_context(), {id}).get_kernel(id);
  EXPECT(kernel.get_info<kernel_device_specific::work_group_size>(device) > 0);
  EXPECT(kernel.get_info<kernel_device_specific::max_sub_group_size>(device) > 0);
  q.single_task<class Empty>([] {}).wait();
}

CHECK(ranged_accessors) {
  sycl::buffer<int, 3> cube(sycl::range(5, 6, 7));
  q.submit([&](sycl::handler &h) { h.fill(sycl::accessor(cube, h, sycl::write_only), -1); });
  q.submit([&](sycl::handler &h) {
    sycl::accessor part(cube, h, sycl::range(2, 3, 4), sycl::id(1, 2, 3));
    h.parallel_for(part.get_range(), [=](sycl::item<3> item) { part[item] = item.get_linear_id(); });
  });
  std::vector<int> copy(24), wanted(24);
  q.submit([&](sycl::handler &h) { h.copy(sycl::accessor(cube, h, sycl::range(2, 3, 4), sycl::id(1, 2, 3), sycl::read_only), copy.data()); }).wait();
  std::iota(wanted.begin(), wanted.end(), 0);
  EXPECT(copy == wanted);
  sycl::host_accessor all(cube);
  EXPECT(all[0][0][0] == -1 && all[2][4][6] == 23);
}

CHECK(sub_buffers_and_host_tasks) {
  std::vector<int> values(1024, 1);
  {
    sycl::buffer whole(values);
    sycl::buffer half(whole, sycl::id(512), sycl::range(512));
    for (int round = 0; round < 3; round++) {
      q.submit([&](sycl::handler &h) {
        sycl::accessor a(half, h);
        h.parallel_for(512, [=](sycl::id<1> i) { a[i] *= 2; });
      });
      q.submit([&](sycl::handler &h) {
        sycl::accessor a(whole, h, sycl::read_write_host_task);
        h.host_task([=] { a[600]++; });
      });
    }
  }
  EXPECT(values[0] == 1 && values[512] == 8 && values[600] == 15);
}

CHECK(allocations) {
  using sycl::usm::alloc;
  constexpr size_t count = 300001;
  std::vector<int> from(count), to(count);
  std::iota(from.begin(), from.end(), 5);
  for (auto first : {alloc::host, alloc::device, alloc::shared})
    for (auto second : {alloc::host, alloc::device, alloc::shared}) {
      int *a = sycl::malloc<int>(count, q, first), *b = sycl::aligned_alloc<int>(4096, count, q, second);
      EXPECT(a && b && uintptr_t(b) % 4096 == 0 && sycl::get_pointer_type(b + 7, q.get_context()) == second);
      auto event = q.copy(from.data(), a, count, q.memset(b, 1, count * sizeof(int)));
      event = q.prefetch(a, count, event);
      event = q.parallel_for(count, event, [=](sycl::id<1> i) { a[i] += b[i]; });
      event = q.fill(b, 9, 3, q.copy(a, b, count, event));
      q.copy(b, to.data(), count, event).wait();
      EXPECT(to[2] == 9 && to[3] == 0x01010109 && to.back() == from.back() + 0x01010101);
      sycl::free(a, q);
      sycl::free(b, q);
    }
  EXPECT(sycl::get_pointer_type(from.data(), q.get_context()) == alloc::unknown);
}

CHECK(odd_fills) {
  struct Three { int a, b, c; };
  auto values = shared<Three>(q, 100);
  q.fill(values.data(), Three{1, 2, 3}, 99).wait();
  EXPECT(values[98].c == 3 && values[99].a == 0);
}

CHECK(profiling_and_barriers) {
  using namespace sycl::info;
  sycl::queue timed(q.get_context(), q.get_device(), {sycl::property::queue::enable_profiling{}, sycl::property::queue::in_order{}});
  auto values = shared<int>(q, 4096);
  int *p = values.data();
  auto event = timed.parallel_for(4096, [=](sycl::id<1> i) { p[i] = i; });
  timed.submit([&](sycl::handler &h) { h.host_task([=] { p[9] += 100; }); });
  q.ext_oneapi_submit_barrier({timed.single_task([=] { p[9] *= 2; })}).wait();
  EXPECT(values[9] == 218);
  EXPECT(event.get_profiling_info<event_profiling::command_submit>() <= event.get_profiling_info<event_profiling::command_start>());
  EXPECT(event.get_profiling_info<event_profiling::command_start>() <= event.get_profiling_info<event_profiling::command_end>());
}

struct Mixed { bool on; short step; float weights[3]; };
constexpr sycl::specialization_id<Mixed> mixed{Mixed{false, 1, {1, 1, 1}}};

CHECK(specialisation) {
  auto result = shared<float>(q, 1);
  for (short step : {2, 3}) {
    q.submit([&](sycl::handler &h) {
      h.set_specialization_constant<mixed>({true, step, {0.5f, 2, 4}});
      h.single_task([out = result.data()](sycl::kernel_handler k) {
        const Mixed m = k.get_specialization_constant<mixed>();
        *out = m.on ? m.step * m.weights[2] + m.weights[0] : -1;
      });
    }).wait();
    EXPECT(result[0] == step * 4 + 0.5f);
  }
}
