#pragma once

#include <array>
#include <cstdint>

#include "graph/program.hpp"
#include "launch/builtin_kernel.hpp"

namespace culvert::detail {

/// What a loop leaves in device memory.
struct LoopProgress {
  std::uint64_t iterations;
  std::uint64_t flag_is_set;
};

/// Tests a flag, and tells a conditional node.
extern const BuiltinKernel condition_kernel;

/// One launch of that kernel: before the node, or at the end of a loop's body.
class ConditionTest {
 public:
  enum class When : std::uint8_t { first, again };

  ConditionTest(const Condition& condition, CUgraphConditionalHandle handle, When when) noexcept;
  ConditionTest(const ConditionTest&) = delete;
  ConditionTest& operator=(const ConditionTest&) = delete;
  ~ConditionTest() = default;

  /// It borrows this object.
  [[nodiscard]] KernelCall call() noexcept;

 private:
  const Condition& condition_;
  std::array<std::uint64_t, 5> arguments_;
  std::array<void*, 5> parameters_{};
};

}  // namespace culvert::detail
