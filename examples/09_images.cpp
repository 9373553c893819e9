// Doubles an image's size through a texture, into an array type of our own that kernels take as one argument.
#include <culvert/culvert.hpp>
#include <iostream>
#include <vector>

namespace cu = culvert;

namespace {

/// What the kernel gets.
struct Pixels {
  float* data;
  int width;
  int height;
};

struct Image {
  cu::Slice<float> pixels;
  int width;
  int height;

  auto kernel_arguments() { return cu::arguments(Pixels{pixels.data(), width, height}, cu::writes(pixels)); }
};

}  // namespace

int main() {
  cu::Context context;
  cu::Stream stream = context.new_stream();
  cu::Kernel enlarge = context
                           .compile(R"(
    struct Pixels { float* data; int width, height; };
    __global__ void enlarge(cudaTextureObject_t in, Pixels out) {
      for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < out.width * out.height; i += gridDim.x * blockDim.x)
        out.data[i] = tex2D<float>(in, (i % out.width + .5f) / out.width, (i / out.width + .5f) / out.height);
    })")
                           .kernel("enlarge");

  cu::Array<float> small = stream.alloc_array<float>({2, 2});
  stream.copy(std::vector<float>{0, 4, 8, 12}, small);
  cu::Texture texture(small, {.filter = cu::Filter::linear, .normalized_coordinates = true});

  Image large{stream.alloc<float>(16), 4, 4};
  stream.launch(enlarge, cu::grid_stride(large.pixels.size()), texture, large);

  const std::vector<float> pixels = stream.download(large.pixels);
  for (std::size_t i = 0; i < pixels.size(); ++i) std::cout << pixels[i] << (i % 4 == 3 ? '\n' : '\t');
  return pixels == std::vector<float>{0, 1, 3, 4, 2, 3, 5, 6, 6, 7, 9, 10, 8, 9, 11, 12} ? 0 : 1;
}
