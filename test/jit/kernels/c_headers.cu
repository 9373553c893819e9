// Each element of `out` is 1 if the C headers gave what they give under nvcc.
#include <cuda_runtime.h>
#include <math.h>
#include <stdint.h>
#include <sys/types.h>
#include <algorithm>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

struct Padded {
  char first;
  double second;
};
static_assert(offsetof(Padded, second) == 8 && sizeof(std::int64_t) == 8 && sizeof(uint16_t) == 2);
static_assert(INT_MAX == 2147483647 && UINT64_MAX == ~0ull && INT64_C(1) << 40 == 1099511627776 && CHAR_BIT == 8);
static_assert(1.f + FLT_EPSILON > 1.f && 1.f + FLT_EPSILON / 2 == 1.f && 1. + DBL_EPSILON / 2 == 1.);

constexpr ssize_t swapped(ssize_t first, ssize_t second) { return std::swap(first, second), first - second; }
static_assert(swapped(1, 3) == 2 && std::max({1, 3, 2}) == 3 && std::min({2, 1, 3}) == 1);

inline float square(float x) { return x * x; }

__global__ void c_headers(int* out, std::int32_t four) {
  assert(four == 4);
  if (four < 0) std::printf("%d\n", four);
  out[0] = M_PI == 4 * std::atan(1.0);
  out[1] = std::isinf(INFINITY) && std::isnan(NAN) && std::isinf(FLT_MAX * four) && HUGE_VAL > DBL_MAX;
  out[2] = std::sqrt(four) == 2 && sqrt(four) == 2 && std::fabs(std::pow(four, 2.f) - 16) < 1e-9 && pow(four, 2) > 15;
  out[3] = std::max(four, 7) == 7 && std::abs(-four) == 4 && std::abs(-.5f) == .5f && square(four) == 16;
  out[4] = __float_as_uint(FLT_MAX) == 0x7F7FFFFF && __float_as_uint(FLT_MIN) == 0x00800000;
  out[5] = std::fabs(std::log(M_E) + M_SQRT2 * M_SQRT1_2 + M_LN2 * M_LOG2E + M_LN10 * M_LOG10E - 4) < 1e-15;
}
