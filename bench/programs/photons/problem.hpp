// Where does a body absorb a beam? A volume of 216 MiB goes up and another comes down, so transfers dominate.
#pragma once

#include <cstddef>
#include <vector>

#include "../report.hpp"

constexpr int side = 384;
constexpr std::size_t voxels = std::size_t{side} * side * side;
constexpr int photons = 20'000'000;
constexpr float densest = 0.02f;
constexpr float albedo = 0.6f;

// A dense ball in a thin medium.
inline std::vector<float> phantom() {
  std::vector<float> opacity;
  opacity.reserve(voxels);
  for (int z = -side / 2; z < side / 2; ++z) {
    for (int y = -side / 2; y < side / 2; ++y) {
      for (int x = -side / 2; x < side / 2; ++x) {
        opacity.push_back(x * x + y * y + z * z < side * side / 9 ? densest : densest / 10);
      }
    }
  }
  return opacity;
}

// The share of the beam that is absorbed, and its mean depth.
inline void print_dose(const std::vector<unsigned>& dose) {
  std::size_t absorbed = 0;
  std::size_t depths = 0;
  for (std::size_t voxel = 0; voxel < voxels; ++voxel) {
    absorbed += dose[voxel];
    depths += dose[voxel] * (voxel / (voxels / side));
  }
  print_answer({static_cast<double>(absorbed) / photons, static_cast<double>(depths) / static_cast<double>(absorbed)});
}
