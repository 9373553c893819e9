#include "support/twins.hpp"

#include <algorithm>
#include <atomic>

namespace culvert::test {
namespace {

constexpr std::string_view source = R"(
__device__ inline size_t thread_index() { return blockIdx.x * size_t(blockDim.x) + threadIdx.x; }

__device__ inline unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

extern "C" __global__ void fill(int* y, int value, size_t n) {
  if (size_t i = thread_index(); i < n) y[i] = value;
}

extern "C" __global__ void copy(const int* x, int* y, size_t n) {
  if (size_t i = thread_index(); i < n) y[i] = x[i];
}

extern "C" __global__ void add(const int* x, int* y, size_t n) {
  if (size_t i = thread_index(); i < n) y[i] += x[i];
}

extern "C" __global__ void mix(const unsigned* x, unsigned* y, unsigned key, size_t n) {
  if (size_t i = thread_index(); i < n) y[i] = y[i] * 31 + x[i] + key;
}

extern "C" __global__ void saxpy(float a, const float* x, float* y, size_t n) {
  if (size_t i = thread_index(); i < n) y[i] += a * x[i];
}

extern "C" __global__ void spin(int* flags) {
  volatile int* shared = flags;
  for (const unsigned long long start = nanoseconds(); shared[0] == 0;) {
    if (nanoseconds() - start > 10000000000ull) {
      shared[1] = 1;
      return;
    }
  }
}

extern "C" __global__ void set_flag(int* flag) { atomicExch(flag, 1); }

extern "C" __global__ void report_shape(unsigned* out) {
  if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x + threadIdx.y + threadIdx.z != 0) return;
  out[0] = gridDim.x, out[1] = gridDim.y, out[2] = gridDim.z;
  out[3] = blockDim.x, out[4] = blockDim.y, out[5] = blockDim.z;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(out[6]));
}

extern "C" __global__ void fault() { __trap(); }

template <class... Values>
__global__ void echo(unsigned char* out, Values... values) {
  ((memcpy(out, &values, sizeof values), out += sizeof values), ...);
}
)";

constexpr std::uint64_t longest_spin = 10'000'000'000;

template <class T, class Combine>
void elementwise(Launch& launch, const T* x, T* y, std::size_t n, Combine combine) {
  const auto from = launch.reads(x, launch.covered(n));
  const auto to = launch.writes(y, from.size());
  for (std::size_t i = 0; i < from.size(); ++i) to[i] = combine(from[i], to[i]);
}

void echo_arguments(Launch& launch) {
  auto* out = launch.argument<std::byte*>(0);
  for (std::size_t index = 1; index < launch.argument_count(); ++index) {
    const auto bytes = launch.argument_bytes(index);
    std::ranges::copy(bytes, launch.writes(out, bytes.size()).begin());
    out += bytes.size();
  }
}

/// The model has `saxpy` built in.
bool add_twins() {
  add_twin("fill", [](Launch& launch, int* y, int value, std::size_t n) {
    std::ranges::fill(launch.writes(y, launch.covered(n)), value);
  });
  add_twin("copy", [](Launch& launch, const int* x, int* y, std::size_t n) {
    elementwise(launch, x, y, n, [](int from, int /*to*/) { return from; });
  });
  add_twin("add", [](Launch& launch, const int* x, int* y, std::size_t n) {
    elementwise(launch, x, y, n, [](unsigned from, unsigned to) { return static_cast<int>(to + from); });
  });
  add_twin("mix", [](Launch& launch, const unsigned* x, unsigned* y, unsigned key, std::size_t n) {
    elementwise(launch, x, y, n, [key](unsigned from, unsigned to) { return to * 31 + from + key; });
  });
  add_twin("spin", [](Launch& launch, int* flags) {
    if (std::atomic_ref(launch.atomic(flags)) != 0) return;
    if (launch.nanoseconds() <= longest_spin) return launch.keep_spinning();
    std::atomic_ref(launch.atomic(flags + 1)) = 1;
  });
  add_twin("set_flag", [](Launch& launch, int* flag) { std::atomic_ref(launch.atomic(flag)) = 1; });
  add_twin("report_shape", [](Launch& launch, unsigned* out) {
    const auto [grid, block, cluster, shared_bytes] = launch.shape();
    const std::array report{grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes};
    std::ranges::copy(report, launch.writes(out, report.size()).begin());
  });
  add_twin("fault", [](Launch& launch) { launch.trap(); });
  if (on_model()) the_model().add_twin("echo", {std::nullopt, echo_arguments});
  return true;
}

}  // namespace

std::string_view kernel_source() {
  [[maybe_unused]] static const bool added = add_twins();
  return source;
}

}  // namespace culvert::test
