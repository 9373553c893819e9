#include "../check.hpp"
#include "kernels.cu"
#include "problem.hpp"

int main() {
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  std::vector<float> picture(cells);

  const Stopwatch stopwatch;
  unsigned char* solid;
  float *now, *next, *speed;
  check(cudaMalloc(&solid, cells));
  check(cudaMalloc(&now, 9 * cells * sizeof(float)));
  check(cudaMalloc(&next, 9 * cells * sizeof(float)));
  check(cudaMalloc(&speed, cells * sizeof(float)));
  check(cudaMemcpyAsync(solid, cylinder().data(), cells, cudaMemcpyHostToDevice, stream));
  start_at_rest<<<(cells + 255) / 256, 256, 0, stream>>>(now, cells);
  check(cudaMemcpyAsync(next, now, 9 * cells * sizeof(float), cudaMemcpyDeviceToDevice, stream));
  const dim3 block(32, 8);
  const dim3 grid((width + block.x - 1) / block.x, (height + block.y - 1) / block.y);
  for (int frame = 0; frame < frames; ++frame) {
    for (int step = frame * steps_per_frame; step < (frame + 1) * steps_per_frame; ++step) {
      stream_and_collide<<<grid, block, 0, stream>>>(now, next, solid, width, height, omega);
      inlet<<<(height + 127) / 128, 128, 0, stream>>>(next, width, height, inlet_speed(step));
      outlet<<<(height + 127) / 128, 128, 0, stream>>>(next, width, height);
      std::swap(now, next);
    }
    measure_speed<<<(cells + 255) / 256, 256, 0, stream>>>(now, speed, cells);
    check(cudaGetLastError());
    check(cudaMemcpyAsync(picture.data(), speed, cells * sizeof(float), cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
  }
  stopwatch.print();
  print_flow(picture);

  check(cudaFree(solid));
  check(cudaFree(now));
  check(cudaFree(next));
  check(cudaFree(speed));
  check(cudaStreamDestroy(stream));
}
