// Each element of `out` is 1 if the C++ headers gave what they give under nvcc.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <functional>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

using namespace std;

static_assert(std::is_same_v<std::conditional_t<true, int, float>, std::remove_reference_t<int&>>);
static_assert(std::numeric_limits<std::uint8_t>::max() == 255);
static_assert(std::max(1, 2, std::greater<int>()) == 1 && std::plus<>()(1, 2) == 3);

__global__ void cpp_headers(int* out, std::complex<double> z, std::array<float, 3> v) {
  const auto [x, y, w] = v;
  out[0] = x + y + w == 6 && v.size() == 3 && std::get<1>(v) == 2;
  out[1] = std::abs(z) > 4.999 && abs(z) < 5.001 && std::norm(z) == 25 && std::conj(z).imag() == -4;
  out[2] = std::abs(std::pow(sqrt(z), 2.0) - z) < 1e-12 && abs(exp(std::log(z)) - pow(z, 1)) < 1e-12;
  out[3] = sqrt(4.0) == 2 && sqrt(4) == 2 && pow(2.f, 2) > 3 && max(1, 2) == 2 &&
           numeric_limits<float>::infinity() == INFINITY;
  out[4] = std::get<1>(std::make_tuple(1, 2)) == std::make_pair(1, 2).second;
}
