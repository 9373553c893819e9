#pragma once

#include <cstddef>
#include <vector>

#include "graph/program.hpp"

namespace culvert::detail {

/// The order that a Program's steps are given in its graph.
struct StepOrder {
  std::vector<StepIndex> earlier;  ///< For each step in turn, those that it follows.
  std::vector<std::size_t> ends;   ///< By step: where its part of `earlier` ends.

  [[nodiscard]] std::span<const StepIndex> before(std::size_t step) const noexcept {
    return {earlier.data() + (step == 0 ? 0 : ends[step - 1]), earlier.data() + ends[step]};
  }
};

/// The Program's dependencies. One that was written on a single stream also keeps enough of that stream's order to be
/// no wider than the GPU can use: the driver launches a wider graph more slowly, and builds it in quadratic time.
StepOrder narrowed(const Program& program);

}  // namespace culvert::detail
