#include "../check.hpp"
#include "kernels.cu"
#include "problem.hpp"

int main() {
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const std::vector<float> host_opacity = phantom();

  const Stopwatch stopwatch;
  float* opacity;
  unsigned* dose;
  check(cudaMalloc(&opacity, voxels * sizeof(float)));
  check(cudaMalloc(&dose, voxels * sizeof(unsigned)));
  check(cudaMemsetAsync(dose, 0, voxels * sizeof(unsigned), stream));
  check(cudaMemcpyAsync(opacity, host_opacity.data(), voxels * sizeof(float), cudaMemcpyHostToDevice, stream));
  trace<<<(photons + 255) / 256, 256, 0, stream>>>(opacity, dose, side, densest, albedo, photons);
  check(cudaGetLastError());
  std::vector<unsigned> host_dose(voxels);
  check(cudaMemcpyAsync(host_dose.data(), dose, voxels * sizeof(unsigned), cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  stopwatch.print();
  print_dose(host_dose);

  check(cudaFree(opacity));
  check(cudaFree(dose));
  check(cudaStreamDestroy(stream));
}
