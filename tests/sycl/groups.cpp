// Work-groups, sub-groups, atomics and reductions.
#include "checks.hpp"

#include <numeric>

constexpr int N = 512, GROUP = 64;
const sycl::nd_range<1> grid(N, GROUP);

template <class T, auto scope = sycl::memory_scope::device, auto space = sycl::access::address_space::generic_space>
using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, scope, space>;

CHECK(atomics) {
  struct Totals { int count, largest; uint64_t bits; float sum, least; double product; int *cursor; };
  auto totals = shared<Totals>(q, 1);
  Totals *t = totals.data();
  t->product = 1;
  t->cursor = &t->count;
  q.submit([&](sycl::handler &h) {
    sycl::local_accessor<int, 0> count(h);
    h.parallel_for(grid, [=](sycl::nd_item<1> it) {
      const int i = it.get_global_id(0);
      if (it.get_group().leader()) count = 0;
      sycl::group_barrier(it.get_group());
      Atomic<int, sycl::memory_scope::work_group>{count}++;
      sycl::atomic_fence(sycl::memory_order::acq_rel, sycl::memory_scope::device);
      sycl::group_barrier(it.get_group());
      if (it.get_group().leader()) Atomic<int>(t->count) += count;
      Atomic<int>(t->largest).fetch_max(i, sycl::memory_order::seq_cst);
      Atomic<uint64_t>(t->bits) |= 1ull << i % 60;
      Atomic<float>(t->sum) += 0.5f;
      Atomic<float>(t->least).fetch_min(-i);
      Atomic<int *>(t->cursor)++;
      Atomic<double> product(t->product);
      for (double seen = product.load(); i < 9 && !product.compare_exchange_weak(seen, seen * 2);) {}
    });
  }).wait();
  EXPECT(t->count == N && t->largest == N - 1 && t->bits == (1ull << 60) - 1 && t->sum == N / 2 && t->least == 1 - N);
  EXPECT(t->product == 512 && uintptr_t(t->cursor) - uintptr_t(t) == N * sizeof(int));
}

CHECK(group_algorithms) {
  auto in = shared<int>(q, N), out = shared<int>(q, N), scanned = shared<int>(q, N);
  std::iota(in.begin(), in.end(), 0);
  q.parallel_for(grid, [in = in.data(), out = out.data(), scanned = scanned.data()](sycl::nd_item<1> it) {
    const auto group = it.get_group();
    const int i = it.get_global_id(0), l = it.get_local_id(0), first = i - l;
    sycl::joint_exclusive_scan(group, in + first, in + first + GROUP, scanned + first, sycl::plus<>());
    out[i] = sycl::group_broadcast(group, i, 5) + sycl::reduce_over_group(group, float(l), sycl::maximum<>()) +
             sycl::any_of_group(group, l == 9) + 2 * sycl::all_of_group(group, l < 9) +
             sycl::joint_reduce(group, in, in + 100, sycl::plus<>()) + sycl::reduce_over_group(group, l, sycl::bit_or<>()) +
             sycl::reduce_over_group(group, l < 3 ? 2 : 1, sycl::multiplies<>());
  }).wait();
  for (int i = 0; i < N; i++) {
    const int l = i % GROUP, first = i - l;
    EXPECT(out[i] == first + 5 + 63 + 1 + 4950 + 63 + 8 && scanned[i] == first * l + l * (l - 1) / 2);
  }
}

CHECK(sub_groups) {
  auto wrong = shared<int>(q, N);
  q.parallel_for(grid, [wrong = wrong.data()](sycl::nd_item<1> it) {
    const auto sg = it.get_sub_group();
    const int l = sg.get_local_linear_id(), n = sg.get_local_linear_range();
    struct Pair { char c; double d; } pair{char(l), l * 0.5};
    const bool holds[] = {
        sycl::select_from_group(sg, pair, n - 1 - l).d == (n - 1 - l) * 0.5,
        sycl::shift_group_left(sg, l, 1) == l + 1 || l == n - 1,
        sycl::shift_group_right(sg, float(l), 2) == l - 2 || l < 2,
        sycl::permute_group_by_xor(sg, long(l), 1) == (l ^ 1),
        sycl::inclusive_scan_over_group(sg, 1, sycl::plus<>()) == l + 1,
        sycl::group_broadcast(sg, sycl::int2(l, -l), 1).y() == -1,
        sycl::ext::oneapi::group_ballot(sg, l % 2).count() == unsigned(n / 2),
        sycl::none_of_group(sg, l >= n),
        sg.get_group_linear_id() * n + l == it.get_local_linear_id(),
    };
    sycl::group_barrier(sg);
    for (size_t k = 0; k < std::size(holds); k++) wrong[it.get_global_id(0)] |= !holds[k] << k;
  }).wait();
  for (int mask : wrong) EXPECT(mask == 0);
}

CHECK(tiles) {
  auto matrix = shared<float>(q, 32 * 32), transposed = shared<float>(q, 32 * 32);
  std::iota(matrix.begin(), matrix.end(), 0);
  q.submit([&](sycl::handler &h) {
    sycl::local_accessor<float, 2> tile(sycl::range(8, 9), h);
    h.parallel_for(sycl::nd_range<2>({32, 32}, {8, 8}), [=, in = matrix.data(), out = transposed.data()](sycl::nd_item<2> it) {
      auto &bias = *sycl::ext::oneapi::group_local_memory<int>(it.get_group(), 7);
      const size_t y = it.get_local_id(0), x = it.get_local_id(1);
      tile[y][x] = in[it.get_global_linear_id()];
      it.barrier();
      out[(it.get_group(1) * 8 + y) * 32 + it.get_group(0) * 8 + x] = tile[x][y] + bias;
    });
  }).wait();
  for (int i = 0; i < 32 * 32; i++) EXPECT(transposed[i] == i % 32 * 32 + i / 32 + 7);
}

CHECK(asynchronous_copies) {
  std::vector<int> values(N);
  std::iota(values.begin(), values.end(), 0);
  {
    sycl::buffer buffer(values);
    q.submit([&](sycl::handler &h) {
      sycl::accessor a(buffer, h);
      sycl::local_accessor<int> tile(GROUP, h);
      h.parallel_for(grid, [=](sycl::nd_item<1> it) {
        constexpr auto yes = sycl::access::decorated::yes;
        it.wait_for(it.async_work_group_copy(tile.get_multi_ptr<yes>(), a.get_multi_ptr<yes>() + it.get_group(0) * GROUP, GROUP));
        a[it.get_global_id(0)] = tile[GROUP - 1 - it.get_local_id(0)];
      });
    });
  }
  for (int i = 0; i < N; i++) EXPECT(values[i] == (i ^ (GROUP - 1)));
}

CHECK(hierarchical) {
  auto sums = shared<int>(q, 4);
  q.submit([&](sycl::handler &h) {
    h.parallel_for_work_group(sycl::range(4), sycl::range(16), [sums = sums.data()](sycl::group<1> group) {
      int tile[16];
      group.parallel_for_work_item([&](sycl::h_item<1> it) { tile[it.get_local_id(0)] = it.get_global_id(0); });
      for (int value : tile) sums[group[0]] += value;
    });
  }).wait();
  for (int g = 0; g < 4; g++) EXPECT(sums[g] == g * 256 + 120);
}

CHECK(reductions) {
  struct Span { int low, high; };
  auto sum = shared<float>(q, 1);
  auto span = shared<Span>(q, 1);
  auto largest = shared<double>(q, 1);
  const auto hull = [](Span a, Span b) { return Span{std::min(a.low, b.low), std::max(a.high, b.high)}; };
  q.parallel_for(sycl::range(10007), sycl::reduction(sum.data(), sycl::plus<>()), [](sycl::id<1> i, auto &s) { s += i[0] % 4; }).wait();
  q.parallel_for(grid, sycl::reduction(span.data(), Span{0, 0}, hull), sycl::reduction(largest.data(), sycl::maximum<>()),
                 [](sycl::nd_item<1> it, auto &s, auto &m) {
                   const int i = it.get_global_id(0);
                   s.combine({-i, 2 * i});
                   m.combine(i * 0.5);
                 }).wait();
  EXPECT(sum[0] == 15009 && span[0].low == 1 - N && span[0].high == 2 * N - 2 && largest[0] == 255.5);
}
