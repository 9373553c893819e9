// cuBLAS and cuFFT work on Slices, on two streams, and Culvert orders them by the uses that `external` is given.
#include <cublas_v2.h>
#include <cufft.h>

#include <cmath>
#include <complex>
#include <culvert/culvert.hpp>
#include <iostream>
#include <numbers>
#include <stdexcept>
#include <string>
#include <vector>

namespace cu = culvert;

namespace {

/// Both libraries give zero for success.
void check(int status) {
  if (status != 0) throw std::runtime_error("a CUDA library gave status " + std::to_string(status));
}

}  // namespace

int main() {
  constexpr int n = 4096;
  constexpr int cycles = 5;
  cu::Context context;
  cu::Stream algebra = context.new_stream();
  cu::Stream spectra = context.new_stream();

  std::vector<float> wave(n);
  for (int i = 0; i < n; ++i) wave[i] = std::cos(2 * std::numbers::pi_v<float> * cycles * static_cast<float>(i) / n);
  const cu::Slice<float> x = algebra.upload(wave);
  cu::Slice<float> y = algebra.alloc_filled<float>(n, 1.F);
  cu::Slice<std::complex<float>> spectrum = spectra.alloc<std::complex<float>>(n / 2 + 1);

  // The body of `external` runs with the stream's device current, so it is also the place to make handles.
  cublasHandle_t blas = nullptr;
  algebra.external({cu::reads(x), cu::writes(y)}, [&](CUstream stream) {
    const float a = 3;
    check(cublasCreate(&blas));
    check(cublasSetStream(blas, stream));
    check(cublasSaxpy(blas, n, &a, x.data(), 1, y.data(), 1));
  });

  // No event is needed: this waits for the write to y.
  cufftHandle plan = 0;
  spectra.external({cu::reads(y), cu::writes(spectrum)}, [&](CUstream stream) {
    check(cufftPlan1d(&plan, n, CUFFT_R2C, 1));
    check(cufftSetStream(plan, stream));
    check(cufftExecR2C(plan, y.data(), spectrum.transmute<cufftComplex>().data()));
  });

  const float mean = std::abs(algebra.read(spectrum, 0)) / n;
  const float amplitude = 2 * std::abs(algebra.read(spectrum, cycles)) / n;
  check(cufftDestroy(plan));
  check(cublasDestroy(blas));

  std::cout << "1 + 3 cos(5t) has mean " << mean << " and amplitude " << amplitude << '\n';
  return std::abs(mean - 1) < 1e-3F && std::abs(amplitude - 3) < 1e-3F ? 0 : 1;
}
