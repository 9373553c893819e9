#pragma once

#include <atomic>

namespace culvert::detail {

/// For hot paths: one atomic exchange, where a mutex takes two. A thread that is kept waiting sleeps.
class SpinLock {
 public:
  void lock() noexcept {
    if (locked_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      lock_contended();
  }
  [[nodiscard]] bool try_lock() noexcept { return !locked_.exchange(true, std::memory_order_acquire); }
  void unlock() noexcept { locked_.store(false, std::memory_order_release); }

 private:
  void lock_contended() noexcept;

  std::atomic<bool> locked_{false};
};

/// Waits a little longer at each call: it spins, then yields, then sleeps.
class Backoff {
 public:
  void pause() noexcept;

 private:
  unsigned rounds_ = 0;
};

}  // namespace culvert::detail
