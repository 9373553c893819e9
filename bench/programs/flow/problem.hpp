// A small lattice and many steps, with a picture of the speed after each frame. Launches dominate.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "../report.hpp"

constexpr int width = 384;
constexpr int height = 96;
constexpr int cells = width * height;
constexpr int frames = 200;
constexpr int steps_per_frame = 100;
constexpr float omega = 1.5f;

inline std::vector<unsigned char> cylinder() {
  std::vector<unsigned char> solid(cells);
  for (int cell = 0; cell < cells; ++cell) {
    const int dx = cell % width - width / 4;
    const int dy = cell / width - height / 2;
    solid[cell] = dx * dx + dy * dy < 100 ? 1 : 0;
  }
  return solid;
}

// Rises smoothly, so that no shock runs down the channel.
inline float inlet_speed(int step) {
  const float time = static_cast<float>(step) / 3000.f;
  return 0.08f * time * time / (1.f + time * time);
}

inline void print_flow(const std::vector<float>& speed) {
  print_answer({std::accumulate(speed.begin(), speed.end(), 0.0) / cells, *std::ranges::max_element(speed),
                speed[height / 2 * width + width / 2]});
}
