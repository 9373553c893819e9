// Culvert inside a program that nvcc builds: they share a stream and memory from cudaMalloc, Thrust and <<<>>>.
#include <cuda_runtime.h>
#include <thrust/execution_policy.h>
#include <thrust/scan.h>

#include <culvert/culvert.hpp>
#include <iostream>
#include <stdexcept>

namespace cu = culvert;

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

__global__ void count_up(int* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = i;
}

}  // namespace

int main() {
  constexpr int n = 4096;

  // What the application had before it met Culvert.
  cudaStream_t own_stream = nullptr;
  int* kept = nullptr;
  int* given = nullptr;
  check(cudaStreamCreate(&own_stream));
  check(cudaMalloc(&kept, n * sizeof(int)));
  check(cudaMalloc(&given, n * sizeof(int)));
  count_up<<<n / 256, 256, 0, own_stream>>>(kept, n);

  int last = 0;
  {
    cu::Context context;
    cu::Stream theirs = context.borrow_stream(own_stream);
    cu::Stream ours = context.new_stream();
    cu::View<int> x = theirs.borrow(kept, n);                                      // the application still frees it
    cu::Slice<int> y = theirs.adopt(given, n, [](int* data) { cudaFree(data); });  // Culvert does

    cu::Kernel add = context
                         .compile(R"(
      __global__ void add(const int* x, int* y, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += x[i] + 1;
      })")
                         .kernel("add");

    ours.external({cu::writes(y)}, [&](cudaStream_t stream) { count_up<<<n / 256, 256, 0, stream>>>(y.data(), n); });
    theirs.launch(add, cu::elements(n), x, y, n);
    ours.external({cu::reads(y), cu::writes(x)}, [&](cudaStream_t stream) {
      thrust::inclusive_scan(thrust::cuda::par_nosync.on(stream), y.data(), y.data() + n, x.data());
    });

    // The application's own call goes through `external` too, so that it waits for the scan on the other stream.
    theirs.external({cu::reads(x)}, [&](cudaStream_t stream) {
      check(cudaMemcpyAsync(&last, kept + n - 1, sizeof last, cudaMemcpyDeviceToHost, stream));
    });
  }
  check(cudaStreamSynchronize(own_stream));
  check(cudaFree(kept));
  check(cudaStreamDestroy(own_stream));

  std::cout << "The first " << n << " odd numbers add up to " << last << '\n';
  return last == n * n ? 0 : 1;
}
