// Monte Carlo transport of photons through a cube of voxels, by delta tracking.

// SplitMix64. Each photon has its own sequence, so the answer does not depend on the launch's shape.
struct Random {
  unsigned long long state;

  __device__ unsigned long long bits() {
    unsigned long long z = state += 0x9E3779B97F4A7C15ull;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
    return z ^ (z >> 31);
  }

  // Strictly between 0 and 1.
  __device__ float uniform() { return (static_cast<float>(bits() >> 41) + 0.5f) / (1 << 23); }
};

// A beam enters at z = 0. `opacity` is collisions per voxel's length, at most `densest`. `dose` counts absorptions.
__global__ void trace(const float* opacity, unsigned* dose, int side, float densest, float albedo, int photons) {
  const int photon = blockIdx.x * blockDim.x + threadIdx.x;
  if (photon >= photons) return;
  Random random = {Random{static_cast<unsigned long long>(photon)}.bits()};
  float x = side * random.uniform(), y = side * random.uniform(), z = 0.f;
  float dx = 0.f, dy = 0.f, dz = 1.f;
  for (int flight = 0; flight < 1000; ++flight) {
    const float length = -logf(random.uniform()) / densest;
    x += length * dx;
    y += length * dy;
    z += length * dz;
    if (fminf(x, fminf(y, z)) < 0.f || fmaxf(x, fmaxf(y, z)) >= side) return;
    const int voxel = (static_cast<int>(z) * side + static_cast<int>(y)) * side + static_cast<int>(x);
    if (random.uniform() * densest > opacity[voxel]) continue;
    if (random.uniform() > albedo) {
      atomicAdd(dose + voxel, 1u);
      return;
    }
    dz = 2.f * random.uniform() - 1.f;
    sincospif(2.f * random.uniform(), &dy, &dx);
    dx *= sqrtf(1.f - dz * dz);
    dy *= sqrtf(1.f - dz * dz);
  }
}
