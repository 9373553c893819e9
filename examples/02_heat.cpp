// Solves the heat equation, with and without `batch`, and writes the result to heat.ppm (or to the path given).
#include <algorithm>
#include <chrono>
#include <cmath>
#include <culvert/culvert.hpp>
#include <fstream>
#include <iostream>
#include <utility>
#include <vector>

namespace cu = culvert;

constexpr int side = 256;
constexpr int frames = 200;
constexpr int steps_a_frame = 100;

// One explicit step on a plate with cold edges, which a torch heats at (torch_x, torch_y).
constexpr const char* source = R"(
  __global__ void diffuse(const float* now, float* next, int side, float torch_x, float torch_y) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= side - 1 || y >= side - 1) return;
    int i = y * side + x;
    float flow = now[i - 1] + now[i + 1] + now[i - side] + now[i + side] - 4 * now[i];
    float distance = hypotf(x - torch_x, y - torch_y);
    next[i] = now[i] + 0.01f * flow + (distance < 5 ? 0.01f : 0.f);
  })";

struct Run {
  std::vector<float> plate;
  double microseconds_a_step;
};

Run solve(const cu::Stream& stream, const cu::Kernel& diffuse, bool batched) {
  cu::Slice<float> now = stream.alloc_zeros<float>(std::size_t{side} * side);
  cu::Slice<float> next = stream.clone(now);
  float angle = 0;

  // Ordinary host code: the arguments change at every step, and the buffers are swapped.
  const auto frame = [&] {
    for (int step = 0; step < steps_a_frame; ++step) {
      angle += 0.0005f;
      const float radius = 20 + 8 * angle;
      stream.launch(diffuse, cu::elements({side, side}), now, next, side, side / 2.f + radius * std::cos(angle),
                    side / 2.f + radius * std::sin(angle));
      std::swap(now, next);
    }
  };

  stream.synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < frames; ++i) {
    if (batched) {
      stream.batch(frame);  // the one line
    } else {
      frame();
    }
  }
  stream.synchronize();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  return {stream.download(now), time.count() / (frames * steps_a_frame)};
}

// From black through red and yellow to white.
bool write_picture(const char* path, const std::vector<float>& plate) {
  const float hottest = std::ranges::max(plate);
  std::ofstream file(path, std::ios::binary);
  file << "P6\n" << side << ' ' << side << "\n255\n";
  for (const float heat : plate) {
    for (const float channel : {0.f, 1.f, 2.f}) {
      const float brightness = std::clamp(3 * std::sqrt(heat / hottest) - channel, 0.f, 1.f);
      file.put(static_cast<char>(static_cast<unsigned char>(255 * brightness)));
    }
  }
  return static_cast<bool>(file.flush());
}

int main(int argc, char** argv) {
  cu::Context context;
  cu::Stream stream = context.new_stream();
  cu::Kernel diffuse = context.compile(source).kernel("diffuse");

  const Run plain = solve(stream, diffuse, false);
  const Run batched = solve(stream, diffuse, true);
  const bool right = plain.plate == batched.plate && std::ranges::max(batched.plate) > 0;
  std::cout << "launch by launch: " << plain.microseconds_a_step << " us a step\n"
            << "with batch:       " << batched.microseconds_a_step << " us a step, "
            << plain.microseconds_a_step / batched.microseconds_a_step << " times as fast\n"
            << stream.batch_stats() << '\n'
            << (right ? "the results are identical" : "WRONG") << '\n';
  if (!right) return 1;

  const char* path = argc > 1 ? argv[1] : "heat.ppm";
  const bool written = write_picture(path, batched.plate);
  std::cout << (written ? "wrote " : "cannot write ") << path << '\n';
  return written ? 0 : 1;
}
