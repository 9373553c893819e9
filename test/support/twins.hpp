#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "model/launch.hpp"
#include "support/platform.hpp"

namespace culvert::test {

using model::Launch;

/// Gives the model a stand-in for a kernel, for the rest of the process. A kernel with none does nothing there.
///
///     add_twin("twice", [](Launch& launch, int* x, size_t n) {
///       for (int& value : launch.writes(x, launch.covered(n))) value *= 2;
///     });
template <class Lambda>
void add_twin(const std::string& name, Lambda twin) {
  if (on_model()) the_model().add_twin(name, model::twin_from(+twin));
}

/// The CUDA source of the kernels in `Kernels`, all `extern "C"` but for `echo`. Calling this adds their twins.
std::string_view kernel_source();

}  // namespace culvert::test
