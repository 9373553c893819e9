#include <culvert/culvert.hpp>
#include <iostream>

#include "kernel.cu.hpp"

int main() {
  const culvert::Context context;
  const culvert::Stream stream = context.new_stream();
  const culvert::Module module = context.compile(embedded::kernel::source, embedded::kernel::options());

  const auto x = stream.alloc_filled(100, 1.F);
  auto y = stream.alloc_zeros<float>(x.size());
  stream.launch(module.kernel("saxpy"), culvert::elements(x.size()), 2.F, x, y, x.size());

  std::cout << "tile " << module.global<float>("scratch").size() << '\n';
  return stream.read(y, 99) == 2.F ? 0 : 1;
}
