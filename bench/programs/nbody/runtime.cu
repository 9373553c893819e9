#include "../check.hpp"
#include "kernels.cu"
#include "problem.hpp"

int main() {
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  std::vector<Body> host_bodies = cloud();

  const Stopwatch stopwatch;
  Body* bodies;
  Vector* velocities;
  check(cudaMalloc(&bodies, n * sizeof(Body)));
  check(cudaMalloc(&velocities, n * sizeof(Vector)));
  check(cudaMemcpyAsync(bodies, host_bodies.data(), n * sizeof(Body), cudaMemcpyHostToDevice, stream));
  check(cudaMemsetAsync(velocities, 0, n * sizeof(Vector), stream));
  const int grid = (n + block - 1) / block;
  for (int step = 0; step < steps; ++step) {
    kick<<<grid, block, block * sizeof(Body), stream>>>(bodies, velocities, n, step == 0 ? dt / 2 : dt);
    drift<<<grid, block, 0, stream>>>(bodies, velocities, n, dt);
    check(cudaGetLastError());
  }
  std::vector<Vector> host_velocities(n);
  check(cudaMemcpyAsync(host_bodies.data(), bodies, n * sizeof(Body), cudaMemcpyDeviceToHost, stream));
  check(cudaMemcpyAsync(host_velocities.data(), velocities, n * sizeof(Vector), cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  print_cloud(host_bodies, host_velocities);
  stopwatch.print();

  check(cudaFree(bodies));
  check(cudaFree(velocities));
  check(cudaStreamDestroy(stream));
}
