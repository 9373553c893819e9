// One block of 64 threads. Each element of `out` is 1 if a library of the toolkit gave the right value.
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <curand_kernel.h>
#include <cstdint>
#include <cub/cub.cuh>
#include <cuda/std/limits>

__device__ int launches = 0;

__global__ void libraries(int* out, const __half* unused) {
  using Reduce = cub::BlockReduce<int, 64>;
  __shared__ Reduce::TempStorage storage;
  const int sum = Reduce(storage).Sum(int(cooperative_groups::this_thread_block().thread_rank()));
  if (threadIdx.x != 0) return;
  curandState state;
  curand_init(1, 2, 0, &state);
  const float random = curand_uniform(&state);
  out[0] = sum == 63 * 64 / 2;
  out[1] = random > 0 && random <= 1;
  out[2] = __half2float(__float2half(1.5f)) + __bfloat162float(__float2bfloat16(2.f)) == 3.5f;
  out[3] = cuda::std::numeric_limits<uint8_t>::max() == 255 && ++launches == 1;
}
