// Three coroutines, each on a stream of its own, work through batches of ordinary vectors. While one batch is being
// computed, the next is on its way up and the last on its way down.
#include <algorithm>
#include <culvert/coroutine.hpp>
#include <culvert/culvert.hpp>
#include <iostream>
#include <vector>

namespace cu = culvert;

constexpr int batches = 12;
constexpr int lanes = 3;
constexpr std::size_t batch_size = 2'000'000;

// Takes every third batch from `first` on, and gives how many came out right. Parameters are taken by value, since a
// coroutine outlives the call that starts it.
cu::Future<int> run_lane(cu::Stream stream, cu::Kernel square, int first) {
  int right = 0;
  for (int batch = first; batch < batches; batch += lanes) {
    const auto value = static_cast<float>(batch);
    cu::Slice<float> x = co_await stream.upload_async(std::vector<float>(batch_size, value));
    stream.launch(square, cu::elements(x.size()), x, x.size());
    const std::vector<float> squares = co_await stream.download_async(x);
    if (std::ranges::count(squares, value * value) == batch_size) ++right;
  }
  co_return right;
}

int main() {
  cu::Context context;
  cu::Module module = context.compile(R"(
    __global__ void square(float* x, size_t n) {
      size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
      if (i < n) x[i] *= x[i];
    })");

  // Each call returns at its first co_await.
  std::vector<cu::Future<int>> running;
  running.reserve(lanes);
  for (int lane = 0; lane < lanes; ++lane)
    running.push_back(run_lane(context.new_stream(), module.kernel("square"), lane));

  int right = 0;
  for (cu::Future<int>& lane : running) right += lane.get();
  std::cout << right << " of " << batches << " batches came back squared\n";
  return right == batches ? 0 : 1;
}
