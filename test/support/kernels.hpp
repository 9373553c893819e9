#pragma once

#include <culvert/culvert.hpp>

namespace culvert::test {

/// `kernel_source()`, compiled once a process for device 0.
const Binary& kernel_binary();

/// The test kernels, all loaded, since loading waits for a closed Gate. Each runs on the model through its twin.
/// `template <class... T> echo(unsigned char* out, T... values)`, which writes its arguments' bytes one after another,
/// is got from `module`.
struct Kernels {
  explicit Kernels(const Context& context = {}) : module(context.load(kernel_binary())) {}

  Module module;
  Kernel fill = module.kernel("fill");  ///< (int* y, int value, size_t n)
  Kernel copy = module.kernel("copy");  ///< (const int* x, int* y, size_t n)
  Kernel add = module.kernel("add");    ///< (const int* x, int* y, size_t n): y += x
  Kernel mix = module.kernel("mix");    ///< (const unsigned* x, unsigned* y, unsigned key, size_t n): y = 31y + x + key
  Kernel saxpy = module.kernel("saxpy");  ///< (float a, const float* x, float* y, size_t n)
  Kernel spin = module.kernel("spin");    ///< (int* flags): until flags[0] is set; after ten seconds it sets flags[1]
  Kernel set_flag = module.kernel("set_flag");          ///< (int* flag)
  Kernel report_shape = module.kernel("report_shape");  ///< (unsigned* out): grid, block and dynamic shared bytes
  Kernel fault = module.kernel("fault");                ///< (): ruins the context, so run it in a child
};

/// What most cases start from: `TEST_CASE_METHOD(Fixture, "...")`.
struct Fixture {
  Context context;
  Kernels kernels{context};
  Stream a = context.new_stream();
  Stream b = context.new_stream();
  Stream c = context.new_stream();
};

}  // namespace culvert::test
