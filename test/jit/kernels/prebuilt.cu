// Built by nvcc into each of its formats.
struct Range {
  int first, last;
};

__device__ int calls;

namespace ns {
__global__ void scale(float* x, const float* by, size_t n) {
  __shared__ float factor[2];
  factor[threadIdx.x % 2] = *by;
  __syncthreads();
  if (threadIdx.x < n) x[threadIdx.x] *= factor[0];
  atomicAdd(&calls, 1);
}
}  // namespace ns

template <class T>
__global__ void fill(T* x, T value) {
  x[threadIdx.x] = value;
}
template __global__ void fill<short>(short*, short);

extern "C" __global__ void set(int* x, int value) { *x = value; }

__global__ void measure(int* x, Range range) { *x = range.last - range.first; }
