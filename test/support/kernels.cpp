#include "support/kernels.hpp"

#include "support/twins.hpp"

namespace culvert::test {

const Binary& kernel_binary() {
  static const Binary binary = compile(kernel_source(), {.architecture = Device(0).architecture()});
  return binary;
}

}  // namespace culvert::test
