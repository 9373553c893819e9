// A library that takes a tensor and gives a new one, with no copy. 07_dlpack.py calls it from PyTorch and CuPy.
#include <culvert/culvert.hpp>
#include <culvert/dlpack.hpp>
#include <iostream>
#include <type_traits>

namespace cu = culvert;

/// The name that Python gives to a capsule with this kind of tensor.
extern "C" const char* capsule_name() {
  return std::is_same_v<cu::ManagedTensor, DLManagedTensor> ? "dltensor" : "dltensor_versioned";
}

/// Squares `managed` in place, and returns its old values plus one. `callers` is the stream that Python works on.
/// Sets `taken` once the tensor is ours to delete. Returns null after an error.
extern "C" cu::ManagedTensor* square(cu::ManagedTensor* managed, CUstream callers, bool* taken) try {
  static const cu::Context context;
  static const cu::Stream ours = context.new_stream();
  static const cu::Kernel kernel = context
                                       .compile(R"(
    __global__ void square(float* x, float* next, size_t n) {
      size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
      if (i >= n) return;
      next[i] = x[i] + 1;
      x[i] *= x[i];
    })")
                                       .kernel("square");

  const cu::Stream theirs = context.borrow_stream(callers);
  const cu::Tensor<float> x = cu::from_dlpack<float>(theirs, managed);
  *taken = true;

  cu::Slice<float> next = ours.alloc<float>(x.view.size());
  ours.launch(kernel, cu::elements(next.size()), x.view, next, next.size());
  // This makes their stream wait for the kernel, so they see the squares too.
  return cu::to_dlpack(theirs, next, {.shape = x.shape});
} catch (const cu::Error& error) {
  std::cerr << error.what() << '\n';
  return nullptr;
}

extern "C" std::size_t bytes_in_use() { return cu::Context().memory_stats().in_use; }

extern "C" void synchronize() { cu::Context().synchronize(); }
