// Solves a linear system by conjugate gradients. The loop runs on the GPU until it converges, with no trip to the host.
// With --dot, it prints the solver's graph for Graphviz instead.
#include <algorithm>
#include <cmath>
#include <culvert/culvert.hpp>
#include <iostream>
#include <string_view>
#include <vector>

namespace cu = culvert;

// The matrix has `diagonal` on its diagonal and -1 beside it.
constexpr double diagonal = 2.01;

constexpr const char* source = R"(
  #define EACH(i, n) for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)

  __global__ void multiply(const double* p, double* q, size_t n) {
    EACH(i, n) q[i] = DIAGONAL * p[i] - (i > 0 ? p[i - 1] : 0) - (i + 1 < n ? p[i + 1] : 0);
  }

  // For one block of 1024 threads.
  __global__ void dot(const double* a, const double* b, double* result, size_t n) {
    __shared__ double sums[1024];
    sums[threadIdx.x] = 0;
    EACH(i, n) sums[threadIdx.x] += a[i] * b[i];
    for (int half = 512; half > 0; half /= 2) {
      __syncthreads();
      if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0) *result = sums[0];
  }

  // y += sign * top / bottom * x
  __global__ void advance(double sign, const double* top, const double* bottom, const double* x, double* y, size_t n) {
    EACH(i, n) y[i] += sign * *top / *bottom * x[i];
  }

  __global__ void turn(const double* top, const double* bottom, const double* r, double* p, size_t n) {
    EACH(i, n) p[i] = r[i] + *top / *bottom * p[i];
  }

  __global__ void test(const double* latest, double* rr, int* go_on) {
    *rr = *latest;
    *go_on = *latest > 1e-20;
  })";

double largest_residual(const std::vector<double>& x, const std::vector<double>& b) {
  double largest = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double beside = (i > 0 ? x[i - 1] : 0) + (i + 1 < x.size() ? x[i + 1] : 0);
    largest = std::max(largest, std::abs(diagonal * x[i] - beside - b[i]));
  }
  return largest;
}

int main(int argc, char** argv) {
  cu::Context context;
  cu::Stream stream = context.new_stream();
  cu::Module module = context.compile(source, {.defines = {{"DIAGONAL", diagonal}}});

  const std::size_t n = 10'000;
  const cu::Elements all = cu::elements(n);
  const cu::LaunchConfig one_block{.grid = 1, .block = 1024};
  const cu::LaunchConfig one_thread{.grid = 1, .block = 1};
  cu::Slice<double> b = stream.alloc<double>(n);
  cu::Slice<double> x = stream.alloc<double>(n);

  // Recorded once. The graph owns the work vectors.
  cu::Loop loop;
  const cu::Graph solver = stream.capture([&] {
    cu::Slice<double> r = stream.clone(b);
    cu::Slice<double> p = stream.clone(b);
    cu::Slice<double> q = stream.alloc<double>(n);
    cu::Slice<double> rr = stream.alloc<double>(1);
    cu::Slice<double> pq = stream.alloc<double>(1);
    cu::Slice<double> latest = stream.alloc<double>(1);
    cu::Slice<int> go_on = stream.alloc<int>(1);
    stream.fill(x, 0);
    stream.launch(module.kernel("dot"), one_block, r, r, latest, n);
    stream.launch(module.kernel("test"), one_thread, latest, rr, go_on);

    const auto iteration = [&] {
      stream.launch(module.kernel("multiply"), all, p, q, n);
      stream.launch(module.kernel("dot"), one_block, p, q, pq, n);
      stream.launch(module.kernel("advance"), all, 1, rr, pq, p, x, n);
      stream.launch(module.kernel("advance"), all, -1, rr, pq, q, r, n);
      stream.launch(module.kernel("dot"), one_block, r, r, latest, n);
      stream.launch(module.kernel("turn"), all, latest, rr, r, p, n);
      stream.launch(module.kernel("test"), one_thread, latest, rr, go_on);
    };
    loop = stream.loop_while(go_on, iteration, {.max_iterations = 2000});
  });
  if (argc > 1 && std::string_view(argv[1]) == "--dot") {
    std::cout << solver.to_dot();
    return 0;
  }

  for (const double frequency : {0.001, 0.7}) {
    std::vector<double> load(n);
    for (std::size_t i = 0; i < n; ++i) load[i] = std::cos(frequency * static_cast<double>(i));
    stream.copy(load, b);
    stream.launch(solver);

    const double residual = largest_residual(stream.download(x), load);
    std::cout << (loop.converged() ? "converged" : "gave up") << " after " << loop.iterations()
              << " iterations, with a residual of " << residual << '\n';
    if (!loop.converged() || !(residual < 1e-8)) return 1;
  }
}
