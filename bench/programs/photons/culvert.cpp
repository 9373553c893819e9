#include <culvert/culvert.hpp>

#include "problem.hpp"

namespace cu = culvert;

int main() {
  const cu::Context context;
  const cu::Stream stream = context.new_stream();
  const cu::Kernel trace = context.compile_file("kernels.cu").kernel("trace");
  const std::vector<float> opacity = phantom();

  const Stopwatch stopwatch;
  auto dose = stream.alloc_zeros<unsigned>(voxels);
  stream.launch(trace, cu::elements(photons), stream.upload(opacity), dose, side, densest, albedo, photons);
  const std::vector<unsigned> host_dose = stream.download(dose);
  stopwatch.print();
  print_dose(host_dose);
}
