#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include <culvert/detail/inline_vector.hpp>

namespace culvert::detail {

/// Counts one stream's operations, from 1.
using Tick = std::uint64_t;

/// How far a stream is known to have got. Clocks are never destroyed, and one that passes to a new stream goes on
/// counting, so an old Mark is simply finished.
class Clock {
 public:
  explicit Clock(std::size_t id) noexcept : id_(id) {}

  /// Small, and unique in the process.
  [[nodiscard]] std::size_t id() const noexcept { return id_; }
  [[nodiscard]] Tick completed() const noexcept { return completed_.load(std::memory_order_acquire); }

  void complete(Tick tick) noexcept {
    Tick known = completed();
    while (known < tick && !completed_.compare_exchange_weak(known, tick)) {
    }
  }

 private:
  std::size_t id_;
  std::atomic<Tick> completed_{0};
};

/// One operation, and with it all that its stream ran earlier.
struct Mark {
  Clock* clock = nullptr;
  Tick tick = 0;

  [[nodiscard]] bool finished() const noexcept { return clock == nullptr || tick <= clock->completed(); }
  /// Whether a stream on `own` would have to wait for it.
  [[nodiscard]] bool holds_up(const Clock* own) const noexcept { return clock != own && !finished(); }
  bool operator==(const Mark&) const = default;
};

/// The latest Mark of each stream, in the order of their ids. Finished ones make room for new ones.
class MarkSet {
 public:
  void add(Mark mark) {
    if (mark.clock == nullptr) return;
    Mark* held = place_of(*mark.clock);
    if (held == marks_.end() || held->clock != mark.clock) return insert(mark);
    held->tick = std::max(held->tick, mark.tick);
  }

  /// Leaves only `mark`.
  void assign(Mark mark) noexcept {
    marks_.clear();
    if (mark.clock != nullptr) marks_.push_back(mark);
  }

  /// After this, one `add` cannot fail.
  void make_room() {
    if (marks_.size() < marks_.capacity()) return;
    drop_finished();
    marks_.reserve(marks_.size() + 1);
  }

  void drop_finished() noexcept {
    marks_.truncate(std::remove_if(marks_.begin(), marks_.end(), [](const Mark& mark) { return mark.finished(); }) -
                    marks_.begin());
  }

  /// Adds it if a stream on `own` would have to wait for it.
  void add_foreign(Mark mark, const Clock* own) {
    if (mark.holds_up(own)) add(mark);
  }

  [[nodiscard]] bool holds_up(const Clock* own) const noexcept {
    for (const Mark& mark : marks_) {
      if (mark.holds_up(own)) return true;
    }
    return false;
  }

  void clear() noexcept { marks_.clear(); }
  [[nodiscard]] bool empty() const noexcept { return marks_.empty(); }
  [[nodiscard]] const Mark* begin() const noexcept { return marks_.begin(); }
  [[nodiscard]] const Mark* end() const noexcept { return marks_.end(); }

 private:
  Mark* place_of(const Clock& clock) noexcept {
    return std::partition_point(marks_.begin(), marks_.end(),
                                [&](const Mark& held) { return held.clock->id() < clock.id(); });
  }

  [[gnu::noinline]] void insert(Mark mark) {
    make_room();
    Mark* place = place_of(*mark.clock);
    Mark* last = marks_.extend(1);
    std::copy_backward(place, last, last + 1);
    *place = mark;
  }

  InlineVector<Mark, 3> marks_;
};

}  // namespace culvert::detail
