#include <culvert/culvert.hpp>

#include "problem.hpp"

namespace cu = culvert;

int main() {
  const cu::Context context;
  const cu::Stream stream = context.new_stream();
  const cu::Module module = context.compile_file("kernels.cu");
  const std::vector<Body> start = cloud();

  const Stopwatch stopwatch;
  auto bodies = stream.upload(start);
  auto velocities = stream.alloc_zeros<Vector>(n);
  const auto tiles = cu::elements(n, block).shared_bytes(block * sizeof(Body));
  for (int step = 0; step < steps; ++step) {
    stream.launch(module.kernel("kick"), tiles, bodies, velocities, n, step == 0 ? dt / 2 : dt);
    stream.launch(module.kernel("drift"), cu::elements(n), bodies, velocities, n, dt);
  }
  print_cloud(stream.download(bodies), stream.download(velocities));
  stopwatch.print();
}
