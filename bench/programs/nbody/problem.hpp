// A cold cloud of bodies begins to collapse. One long kernel dominates, so there is nothing for a library to gain.
#pragma once

#include <random>
#include <vector>

#include "../report.hpp"
#include "body.hpp"

constexpr int n = 32'000;
constexpr int steps = 100;
constexpr int block = 256;
constexpr float dt = 0.01f;

inline std::vector<Body> cloud() {
  std::mt19937 random(1);
  std::normal_distribution<float> place;
  std::vector<Body> bodies(n);
  for (Body& body : bodies) body = {place(random), place(random), place(random), 1.f / n};
  return bodies;
}

inline void print_cloud(const std::vector<Body>& bodies, const std::vector<Vector>& velocities) {
  double inertia = 0;
  double kinetic_energy = 0;
  for (int i = 0; i < n; ++i) {
    const Body& b = bodies[i];
    const Vector& v = velocities[i];
    inertia += b.mass * (b.x * b.x + b.y * b.y + b.z * b.z);
    kinetic_energy += b.mass * (v.x * v.x + v.y * v.y + v.z * v.z) / 2;
  }
  print_answer({inertia, kinetic_energy, bodies.back().x});
}
