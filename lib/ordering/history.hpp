#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>

#include <culvert/use.hpp>

#include "ordering/mark.hpp"
#include "support/spin_lock.hpp"

namespace culvert::detail {

/// Addresses `[begin, end)`.
struct Interval {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::size_t size() const noexcept { return end - begin; }
  [[nodiscard]] bool covers(Interval other) const noexcept { return begin <= other.begin && other.end <= end; }
  [[nodiscard]] bool overlaps(Interval other) const noexcept { return begin < other.end && other.begin < end; }
  bool operator==(const Interval&) const = default;
};

/// Who has touched which bytes of one allocation, and so who must wait for whom.
class History {
 public:
  explicit History(Interval extent) noexcept : extent_(extent) {}

  /// Forgets everything, for a new tenant of the same memory. `birth` must come after every earlier use.
  void restart(Interval extent, Mark birth) noexcept;

  /// Every later use waits for `mark`, even an unordered one.
  void require(Mark mark) {
    if (mark.clock != sole_user_) end_sole_use();
    required_.add(mark);
  }

  /// Adds to `waits` what a use by the stream on `own` must wait for.
  void conflicts(Interval bytes, UseKind kind, const Clock* own, MarkSet& waits) const;

  /// Notes a use, whose stream waits for its conflicts.
  void note(Interval bytes, UseKind kind, Mark mark);

  /// `conflicts`, then `note`. The work of a stream that is `alone` counts as one operation, so its ranges need not be
  /// told apart.
  void use(Interval bytes, UseKind kind, Mark mark, bool alone, MarkSet& waits) {
    const bool as_whole = alone || kind == UseKind::unordered || bytes.covers(extent_);
    if (as_whole && sole_user_ == mark.clock) [[likely]] {
      sole_tick(kind) = mark.tick;
    } else if (kind == UseKind::unordered && !alone && sole_user_ == nullptr && required_.empty()) {
      unordered_.add(mark);  // as for the code of a module that several streams launch
    } else {
      use_among_others(bytes, kind, mark, as_whole, waits);
    }
  }

  /// Adds to `waits` every use of `bytes`, unordered ones too, that the stream on `own` would have to wait for.
  /// With no clock, that is every unfinished use.
  void users(Interval bytes, const Clock* own, MarkSet& waits) const;

  /// Whether `users` would add anything for the whole allocation.
  [[nodiscard]] bool holds_up(const Clock* own) const noexcept {
    return (own == nullptr || own != sole_user_) && any_use_holds_up(own);
  }

  /// How many ranges it tells apart.
  [[nodiscard]] std::size_t part_count() const noexcept { return parts_.size(); }

 private:
  /// The last write of some bytes, and the reads since.
  struct Record {
    Mark write;
    MarkSet reads;

    void conflicts(UseKind kind, const Clock* own, MarkSet& waits) const {
      waits.add_foreign(write, own);
      if (kind == UseKind::read) return;
      for (const Mark& read : reads) waits.add_foreign(read, own);
    }
    void note(UseKind kind, Mark mark);
    /// Whether the two ask for the same waits, once their finished Marks have been dropped.
    [[nodiscard]] bool settles_to(Record& other) noexcept;
    [[nodiscard]] bool holds_up(const Clock* own) const noexcept { return write.holds_up(own) || reads.holds_up(own); }
  };

  struct Part {
    std::uint64_t begin;
    Record record;
  };
  /// Disjoint, and keyed by their ends, so that `upper_bound(address)` is the first to reach past `address`.
  using Parts = std::map<std::uint64_t, Part>;

  static constexpr std::size_t first_sweep = 64;

  Tick& sole_tick(UseKind kind) noexcept { return sole_ticks_[static_cast<std::size_t>(kind)]; }
  [[nodiscard]] Mark sole_mark(UseKind kind) const noexcept {
    return {sole_user_, sole_ticks_[static_cast<std::size_t>(kind)]};
  }
  void use_among_others(Interval bytes, UseKind kind, Mark mark, bool as_whole, MarkSet& waits);
  void end_sole_use();
  [[nodiscard]] bool any_use_holds_up(const Clock* own) const noexcept;
  void note_part(Interval bytes, UseKind kind, Mark mark);
  void drop_finished_parts() noexcept;
  void drop_all_parts() noexcept;
  [[nodiscard]] bool parts_hold_up(const Clock* own) const noexcept {
    return part_writes_.holds_up(own) || part_reads_.holds_up(own);
  }

  // Most memory is used whole, by one stream. While no other has work on it, a use is one store here.
  Clock* sole_user_ = nullptr;
  std::array<Tick, 3> sole_ticks_{};  // by UseKind

  Interval extent_;
  MarkSet required_;
  MarkSet unordered_;
  Record whole_;  // uses of the whole extent; a partial write leaves it, having waited for it
  Parts parts_;
  MarkSet part_writes_;  // of all parts together, so that a use of the whole need not walk them
  MarkSet part_reads_;
  std::size_t next_sweep_ = first_sweep;
};

/// Guards every History of live memory, so that an operation takes its place in all of its Histories at once.
/// It is never held across a driver call.
inline constinit SpinLock history_lock;

}  // namespace culvert::detail
