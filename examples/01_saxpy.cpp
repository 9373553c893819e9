// Compiles a kernel at run time, launches it and reads the answer back.
#include <culvert/culvert.hpp>
#include <iostream>
#include <vector>

namespace cu = culvert;

int main() {
  cu::Context context;
  cu::Stream stream = context.new_stream();
  cu::Module module = context.compile(R"(
    __global__ void saxpy(float a, const float* x, float* y, size_t n) {
      size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
      if (i < n) y[i] += a * x[i];
    })");

  cu::Slice<float> x = stream.upload(std::vector<float>(1'000'000, 1.f));
  cu::Slice<float> y = stream.alloc_zeros<float>(x.size());
  stream.launch(module.kernel("saxpy"), cu::elements(x.size()), 2.f, x, y, x.size());

  const bool right = stream.download(y) == std::vector<float>(y.size(), 2.f);
  std::cout << "y = 2 * x + y over " << y.size() << " floats: " << (right ? "every element is 2" : "WRONG") << '\n';
  return right ? 0 : 1;
}
