#pragma once

#include <culvert/culvert.hpp>

#include "random/reference.hpp"
#include "support/kernels.hpp"

namespace culvert::test::random {

/// What all programs share.
struct Machine {
  Machine();

  Context context;
  Kernels kernels{context};
  Pool pool = context.new_pool();
  Kernel dawdle;  ///< (): keeps a GPU's stream busy for a moment.
  /// Whether `held` closes a Gate and checks who waits. Otherwise it only delays its stream: a GPU's streams share
  /// queues, and a Gate holds up other threads' frees and loads.
  bool checks_waits;
  bool trims = true;  ///< Whether `trim` does anything. It would hide a cache that grows.
};

/// Runs the program through Culvert, with `first` as its first stream if that is given. Returns how the outcome differs
/// from `run_on_host`, or nothing.
std::string run_and_compare(const Machine& machine, const Program& program, const Stream& first = {});

}  // namespace culvert::test::random
