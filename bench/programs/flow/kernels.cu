// Lattice Boltzmann (D2Q9) flow past a cylinder. Population q of a cell is at f[q * width * height + cell].

__device__ inline int step_x(int q) { return q % 3 - 1; }
__device__ inline int step_y(int q) { return q / 3 - 1; }

struct Moments {
  float density, ux, uy;
};

__device__ inline float equilibrium(int q, Moments m) {
  const float weight = (step_x(q) == 0 ? 4.f : 1.f) * (step_y(q) == 0 ? 4.f : 1.f) / 36.f;
  const float along = step_x(q) * m.ux + step_y(q) * m.uy;
  return weight * m.density * (1.f + 3.f * along + 4.5f * along * along - 1.5f * (m.ux * m.ux + m.uy * m.uy));
}

__device__ inline Moments moments(const float* f, int stride) {
  Moments sum = {0.f, 0.f, 0.f};
  for (int q = 0; q < 9; ++q) {
    sum.density += f[q * stride];
    sum.ux += step_x(q) * f[q * stride];
    sum.uy += step_y(q) * f[q * stride];
  }
  return {sum.density, sum.ux / sum.density, sum.uy / sum.density};
}

__global__ void start_at_rest(float* f, int cells) {
  const int cell = blockIdx.x * blockDim.x + threadIdx.x;
  if (cell >= cells) return;
  for (int q = 0; q < 9; ++q) f[q * cells + cell] = equilibrium(q, {1.f, 0.f, 0.f});
}

// The top and the bottom wrap round. What would come out of a solid cell is the cell's own, bounced back.
__global__ void stream_and_collide(const float* f, float* next, const unsigned char* solid, int width, int height,
                                   float omega) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || x >= width - 1 || y >= height) return;
  const int cells = width * height;
  const int cell = y * width + x;
  float arrived[9];
  for (int q = 0; q < 9; ++q) {
    const int from = (y - step_y(q) + height) % height * width + x - step_x(q);
    arrived[q] = solid[cell] || solid[from] ? f[(8 - q) * cells + cell] : f[q * cells + from];
  }
  const Moments m = moments(arrived, 1);
  for (int q = 0; q < 9; ++q) next[q * cells + cell] = arrived[q] + omega * (equilibrium(q, m) - arrived[q]);
}

// Sets the speed in the first column.
__global__ void inlet(float* f, int width, int height, float speed) {
  const int y = blockIdx.x * blockDim.x + threadIdx.x;
  if (y >= height) return;
  const float density = moments(f + y * width + 1, width * height).density;
  for (int q = 0; q < 9; ++q) f[(q * height + y) * width] = equilibrium(q, {density, speed, 0.f});
}

// Sets the pressure in the last column.
__global__ void outlet(float* f, int width, int height) {
  const int y = blockIdx.x * blockDim.x + threadIdx.x;
  if (y >= height) return;
  const Moments inside = moments(f + y * width + width - 2, width * height);
  for (int q = 0; q < 9; ++q) f[(q * height + y) * width + width - 1] = equilibrium(q, {1.f, inside.ux, inside.uy});
}

__global__ void measure_speed(const float* f, float* speed, int cells) {
  const int cell = blockIdx.x * blockDim.x + threadIdx.x;
  if (cell >= cells) return;
  const Moments m = moments(f + cell, cells);
  speed[cell] = sqrtf(m.ux * m.ux + m.uy * m.uy);
}
