// Runs the checks of a test program: all, or those named on the command line.
#pragma once
#include <sycl/sycl.hpp>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#define EXPECT(...) \
  if (!(__VA_ARGS__)) throw std::runtime_error("line " + std::to_string(__LINE__) + ": " #__VA_ARGS__)

#define CHECK(name)                                                   \
  static void name(sycl::queue &q);                                   \
  static const auto name##_entry = checks.emplace_back(#name, name); \
  static void name(sycl::queue &q)

inline std::vector<std::pair<std::string, void (*)(sycl::queue &)>> checks;

// Zeroed shared memory.
template <class T> auto shared(sycl::queue &q, size_t count) {
  using Allocator = sycl::usm_allocator<T, sycl::usm::alloc::shared>;
  return std::vector<T, Allocator>(count, Allocator(q));
}

int main(int argc, char **argv) {
  sycl::queue q;
  int failures = 0;
  for (const auto &[name, check] : checks) {
    if (argc > 1 && !std::count(argv + 1, argv + argc, name)) continue;
    try {
      check(q);
      std::printf("%s: ok\n", name.c_str());
    } catch (const std::exception &error) {
      std::printf("%s: FAILED: %s\n", name.c_str(), error.what());
      failures++;
    }
    std::fflush(stdout);
  }
  return failures != 0;
}
