#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace culvert::detail {

/// How often to poll. It spins at first, and then sleeps for a small part of the time waited so far.
class Pace {
  using Time = std::chrono::steady_clock;

 public:
  static constexpr std::chrono::microseconds spin{1000};

  void restart() noexcept { start_ = Time::now(); }
  [[nodiscard]] Time::duration waited() const noexcept { return Time::now() - start_; }

  /// How long to sleep before the next poll: zero while it spins.
  [[nodiscard]] Time::duration next_sleep() const noexcept {
    const Time::duration so_far = waited();
    if (so_far >= spin) return std::min<Time::duration>(so_far / 32, longest_sleep);
    if (so_far >= spin_alone) std::this_thread::yield();  // what we wait for may need this core
    return {};
  }

 private:
  static constexpr std::chrono::microseconds spin_alone{30};
  static constexpr std::chrono::microseconds longest_sleep{2000};

  Time::time_point start_ = Time::now();
};

}  // namespace culvert::detail
