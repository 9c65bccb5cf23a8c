// C++ and its library in kernels. Each kernel's results are compared with those of the same code on the host.
#include "checks.hpp"

#include <array>
#include <cassert>
#include <cmath>
#include <complex>
#include <cstring>
#include <optional>
#include <tuple>
#include <variant>

constexpr int N = 64;

template <class F> static void compare(sycl::queue &q, F f, double tolerance = 0) {
  using T = decltype(f(0));
  auto results = shared<T>(q, N);
  q.parallel_for(N, [=, out = results.data()](sycl::id<1> i) { out[i] = f(int(i)); }).wait();
  for (int i = 0; i < N; i++) {
    const T wanted = f(i);
    if (results[i] != wanted && !(std::fabs(double(results[i]) - double(wanted)) < tolerance * (1 + std::fabs(double(wanted)))))
      throw std::runtime_error("item " + std::to_string(i) + " is " + std::to_string(results[i]) + ", not " + std::to_string(wanted));
  }
}

CHECK(sycl_math) {
  compare(q, [](int i) {
    float x = 0.1f + i * 0.37f, c, whole;
    int exponent;
    using sycl::access::address_space, sycl::access::decorated;
    const auto own = [](auto *p) { return sycl::address_space_cast<address_space::private_space, decorated::no>(p); };
    float sum = sycl::sincos(x, own(&c)) + sycl::frexp(x, own(&exponent)) + sycl::modf(x, own(&whole));
    return sum + c + exponent + whole + sycl::exp(-x) + sycl::log(x) + sycl::atan2(x, 2.0f) + sycl::rsqrt(x) + sycl::erf(x) +
           sycl::pown(x, 2) + sycl::fma(x, x, 1.0f) + sycl::clamp(x, 1.0f, 3.0f) + sycl::native::sin(x) + x / (x + 1) + sycl::sqrt(x);
  }, 1e-3);
}

CHECK(std_math) {
  compare(q, [](int i) {
    float x = 0.1f + i * 0.37f;
    return std::sin(x) + std::pow(x, 1.5f) + std::tanh(x) + std::fmod(x, 1.3f) + std::hypot(x, 2.0f) + std::floor(x) +
           std::log1p(x) + std::cbrt(x) + std::ldexp(x, 2) + std::fmax(x, 3.0f) + std::isnan(x) + std::isfinite(x) + std::round(x) +
           std::lgamma(x) + std::copysign(x, -1.0f) + std::abs(i - 9) + std::exp2(-x) + std::sqrt(x);
  }, 1e-5);
}

CHECK(doubles) {
  compare(q, [](int i) {
    double x = 0.1 + i * 0.37;
    return std::cos(x) + std::exp(-x) + std::log(x) + std::sqrt(x) + sycl::pow(x, 0.3) + std::erfc(x) + 1 / x + std::atan(x);
  }, 1e-12);
}

CHECK(complex_numbers) {
  compare(q, [](int i) {
    std::complex<float> z(i * 0.1f, 1), w(2, -i * 0.2f);
    return std::abs(z * w / (z + w)) + std::exp(z).real() + std::sqrt(w).imag();
  }, 1e-4);
}

CHECK(small_floats) {
  compare(q, [](int i) { return float(sycl::half(i) * sycl::half(0.5f) + sycl::sqrt(sycl::half(i))); }, 2e-3);
  compare(q, [](int i) { return float(sycl::ext::oneapi::bfloat16(i * 1.37f) + sycl::ext::oneapi::bfloat16(2.0f)); });
}

CHECK(integers) {
  compare(q, [](int i) {
    uint32_t x = i * 0x9e3779b9u + 1;
    uint64_t wide = x * 0x123456789ull;
    return sycl::popcount(x) + sycl::clz(x) + sycl::mul_hi(x, x) + sycl::add_sat(x, x) + (x << 7 | x >> 25) + __builtin_bswap32(x) +
           __builtin_bitreverse32(x) + __builtin_ctzll(wide) + wide % (i + 3) + (wide << (i & 63) | wide >> (-i & 63)) +
           __builtin_bswap64(wide) + (x > 77u * i ? x - 77u * i : 0) + std::clamp(int(x), -5, 1 << 20) + int8_t(x) * int16_t(x);
  });
}

CHECK(overflow) {
  compare(q, [](int i) {
    uint32_t x = i * 0x9e3779b9u, sum, product;
    int flags = __builtin_add_overflow(x, x, &sum) + 2 * __builtin_mul_overflow(x, i, &product);
    return flags + sum + product;
  });
}

// Optimisers turn these into integers of odd widths.
CHECK(odd_widths) {
  compare(q, [](int i) {
    int sum = 0;
    for (int k = 0; k < i; k++) sum += k * k;
    switch (i & 3) {
      case 0: return sum + 5;
      case 1: return sum * 3;
      case 2: return sum ^ i;
      default: return -sum;
    }
  });
  compare(q, [](int i) {
    struct Bits { uint32_t low : 5, middle : 13, high : 6; } __attribute__((packed)) bits[2] = {{1, 2, 3}, {4, 5, 6}};
    bits[i & 1].middle += i * 100;
    return bits[i >> 1 & 1].middle + bits[0].high;
  });
}

CHECK(vectors) {
  compare(q, [](int i) {
    sycl::float4 a(i, 1, 2, 3), b = a.swizzle<3, 2, 1, 0>() * 2.0f;
    sycl::int4 less = a < b;
    sycl::float3 c = sycl::cross(sycl::float3(a.x(), a.y(), a.z()), sycl::float3(1, 0, 1));
    auto bytes = sycl::vec<uint8_t, 16>(i) + sycl::vec<uint8_t, 16>(200);
    auto rounded = (a * 0.3f).convert<int, sycl::rounding_mode::rte>();
    sycl::marray<float, 5> m(1.0f, 2.0f, 3.0f, 4.0f, float(i));
    return sycl::dot(a, b) + sycl::length(c) + less[i & 3] + sycl::any(less) + bytes.as<sycl::uint4>()[1] % 97 + rounded[0] + (m * m)[i % 5];
  }, 1e-5);
}

CHECK(bytes) {
  compare(q, [](int i) {
    char text[100], copy[100];
    std::memset(text, 'a' + i % 7, sizeof text);
    std::memset(text + 3, i, i);
    std::memset(copy, 0, sizeof copy);
    std::memcpy(copy + 1, text, i + 9);
    int table[40] = {1, 2, 3};
    table[i % 40] = 9;
    return copy[i] + copy[5] + copy[99 - i] + table[(i * 7) % 40] + (std::memcmp(text, copy, 4) > 0);
  });
}

CHECK(containers) {
  compare(q, [](int i) {
    static constexpr std::array<short, 6> primes{2, 3, 5, 7, 11, 13};
    std::array<int, 6> values;
    for (int k = 0; k < 6; k++) values[k] = primes[k] * i % 17;
    for (int k = 1; k < 6; k++)
      for (int j = k; j > 0 && values[j] < values[j - 1]; j--) std::swap(values[j], values[j - 1]);
    std::optional<int> some = i % 3 ? std::optional(i) : std::nullopt;
    auto [first, second] = std::tuple(values[i % 6], i > 9);
    return first + second + some.value_or(-4) + *std::max_element(values.begin(), values.end()) + "letters"[i % 7];
  });
}

CHECK(assertions) {
  compare(q, [](int i) {
    assert(i < N);
    return i;
  });
}

CHECK(large_captures) {
  struct { char tag; double scale; int table[200]; bool flag; } state{'x', 1.5, {}, true};
  for (int k = 0; k < 200; k++) state.table[k] = k * k;
  compare(q, [=](int i) { return state.flag ? state.table[i * 3] * state.scale + state.tag : 0; });
}

CHECK(printing) {
  q.submit([&](sycl::handler &h) {
    sycl::stream out(1024, 256, h);
    h.parallel_for(1, [=](sycl::id<1> i) { out << "stream " << i << ' ' << -42 << ' ' << 1.5f << ' ' << sycl::int2(1, 2) << sycl::endl; });
  }).wait();
  q.single_task([] { sycl::ext::oneapi::experimental::printf("printf %d %s %.2f\n", 7, "text", 2.5f); }).wait();
}
