#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launch/kernel_state.hpp"
#include "launch/loaded_code.hpp"

namespace culvert::detail {

/// What a Module is a handle to: its code, the kernels got so far, and the variables got so far.
class ModuleState {
 public:
  struct TrackedVariable {
    const VariableInfo* info = nullptr;
    Ref<Allocation> memory;
  };

  ModuleState(DeviceState& device, const Binary& binary);

  [[nodiscard]] LoadedCode& code() const noexcept { return *code_; }

  [[nodiscard]] const KernelState& kernel(std::string_view name);
  /// The same, checked against the parameters that the user gives, or given them if its own are not known.
  [[nodiscard]] const KernelState& kernel(std::string_view name, std::span<const Type* const> parameters,
                                          const Call& call);

  [[nodiscard]] Ref<Allocation> variable(std::string_view name, const Type& element, const Call& call);
  /// Each launch of one of its kernels counts as a use of these.
  [[nodiscard]] std::span<const TrackedVariable> tracked_variables() const noexcept {
    return {variables_.data(), tracked_count_.load(std::memory_order_acquire)};
  }
  [[nodiscard]] bool has_tracked_variables() const noexcept {
    return tracked_count_.load(std::memory_order_relaxed) > 0;
  }
  /// For a launch that is recorded, and so may run after `variable` has been called for any of them.
  void track_all_variables() const;

 private:
  Ref<Allocation> track(const VariableInfo& info) const;
  const KernelState& find_or_load(const Binary& binary, const KernelInfo& info, Signature signature);

  Ref<LoadedCode> code_;
  std::mutex mutex_;  // never held while compiling or loading
  std::list<KernelState> kernels_;
  std::map<std::string, const KernelState*, std::less<>> by_name_;
  mutable std::mutex variables_mutex_;
  mutable std::vector<TrackedVariable> variables_;  // has room for all, so that launches read it without the lock
  mutable std::atomic<std::size_t> tracked_count_{0};
};

}  // namespace culvert::detail
