#pragma once

#include <atomic>

#include <culvert/error.hpp>

namespace culvert::detail {

/// Marks the driver's thread while it runs a host function, where no call into CUDA is allowed.
class HostFunctionScope {
 public:
  HostFunctionScope() noexcept {
    running_.fetch_add(1, std::memory_order_relaxed);
    on_this_thread_ = true;
  }
  HostFunctionScope(const HostFunctionScope&) = delete;
  HostFunctionScope& operator=(const HostFunctionScope&) = delete;
  ~HostFunctionScope() {
    on_this_thread_ = false;
    running_.fetch_sub(1, std::memory_order_relaxed);
  }

  // The count comes first, since a thread's own variable costs a call in a shared library.
  static bool active() noexcept { return running_.load(std::memory_order_relaxed) != 0 && on_this_thread_; }

 private:
  static inline constinit std::atomic<int> running_{0};
  static inline thread_local constinit bool on_this_thread_ = false;
};

inline bool in_host_function() noexcept { return HostFunctionScope::active(); }

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_in_host_function() {
  throw ArgumentError(
      "a function given to on_host cannot queue work or wait for it, as CUDA allows no call there. Do that after "
      "its Future is ready, or in a coroutine that awaits Stream::completion");
}

inline void refuse_in_host_function() {
  if (in_host_function()) [[unlikely]]
    throw_in_host_function();
}

}  // namespace culvert::detail
