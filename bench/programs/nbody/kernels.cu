// Gravity between all pairs of bodies, with leapfrog steps.
#include "body.hpp"

// Needs shared memory for one Body a thread.
__global__ void kick(const Body* bodies, Vector* velocities, int n, float dt) {
  extern __shared__ Body tile[];
  constexpr float softening_squared = 0.01f;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const Body own = i < n ? bodies[i] : Body{};
  Vector pull = {0.f, 0.f, 0.f};
  for (int first = 0; first < n; first += blockDim.x) {
    const int other = first + threadIdx.x;
    tile[threadIdx.x] = other < n ? bodies[other] : Body{};
    __syncthreads();
#pragma unroll 8
    for (unsigned j = 0; j < blockDim.x; ++j) {
      const Vector d = {tile[j].x - own.x, tile[j].y - own.y, tile[j].z - own.z};
      const float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + softening_squared);
      const float strength = tile[j].mass * inverse * inverse * inverse;
      pull = {pull.x + strength * d.x, pull.y + strength * d.y, pull.z + strength * d.z};
    }
    __syncthreads();
  }
  if (i >= n) return;
  velocities[i].x += dt * pull.x;
  velocities[i].y += dt * pull.y;
  velocities[i].z += dt * pull.z;
}

__global__ void drift(Body* bodies, const Vector* velocities, int n, float dt) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  bodies[i].x += dt * velocities[i].x;
  bodies[i].y += dt * velocities[i].y;
  bodies[i].z += dt * velocities[i].z;
}
