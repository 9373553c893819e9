#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>

#include <culvert/detail/call.hpp>

namespace culvert::detail {

/// The last launches of the process, for the message of a fault. Threads that launch at the same instant may lose or
/// mix an entry, which is the price of taking no lock.
class RecentLaunches {
 public:
  /// A copy of `name` that is never destroyed, and so outlives its module.
  static const char* lasting(std::string_view name);

  /// `name` must last. A loop over one launch takes one entry.
  void note(const char* name, Where where) noexcept {
    constexpr auto relaxed = std::memory_order_relaxed;
    const std::size_t last = last_.load(relaxed);
    if (entries_[last].name.load(relaxed) == name && entries_[last].where.load(relaxed).line() == where.line()) return;
    const std::size_t next = (last + 1) % capacity;
    entries_[next].name.store(name, relaxed);
    entries_[next].where.store(where, relaxed);
    last_.store(next, relaxed);
  }

  /// A line for each, the newest first.
  [[nodiscard]] std::string lines() const;

 private:
  static constexpr std::size_t capacity = 8;

  struct Entry {
    std::atomic<const char*> name{nullptr};
    std::atomic<Where> where{Where()};
  };

  std::atomic<std::size_t> last_{0};
  std::array<Entry, capacity> entries_{};
};

inline constinit RecentLaunches recent_launches;

}  // namespace culvert::detail
