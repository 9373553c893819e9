#include "ordering/history.hpp"

#include <algorithm>

namespace culvert::detail {

void History::Record::note(UseKind kind, Mark mark) {
  if (kind == UseKind::read) {
    reads.add(mark);
  } else {
    write = mark;
    reads.clear();
  }
}

bool History::Record::settles_to(Record& other) noexcept {
  if (write != other.write && !(write.finished() && other.write.finished())) return false;
  reads.drop_finished();
  other.reads.drop_finished();
  return std::ranges::equal(reads, other.reads);
}

void History::restart(Interval extent, Mark birth) noexcept {
  sole_user_ = birth.clock;
  sole_ticks_ = {};
  extent_ = extent;
  required_.assign(birth);
  unordered_.clear();
  whole_.note(UseKind::write, {});
  if (!parts_.empty()) drop_all_parts();
}

void History::conflicts(Interval bytes, UseKind kind, const Clock* own, MarkSet& waits) const {
  if (own != nullptr && own == sole_user_) return;
  for (const Mark& mark : required_) waits.add_foreign(mark, own);
  if (kind == UseKind::unordered) return;
  waits.add_foreign(sole_mark(UseKind::write), own);
  if (kind == UseKind::write) waits.add_foreign(sole_mark(UseKind::read), own);
  whole_.conflicts(kind, own, waits);
  if (parts_.empty()) return;
  if (bytes.covers(extent_)) {
    for (const Mark& write : part_writes_) waits.add_foreign(write, own);
    if (kind == UseKind::read) return;
    for (const Mark& read : part_reads_) waits.add_foreign(read, own);
    return;
  }
  for (auto part = parts_.upper_bound(bytes.begin); part != parts_.end() && part->second.begin < bytes.end; ++part) {
    part->second.record.conflicts(kind, own, waits);
  }
}

void History::use_among_others(Interval bytes, UseKind kind, Mark mark, bool as_whole, MarkSet& waits) {
  if (as_whole && parts_.empty() && !holds_up(mark.clock)) {
    end_sole_use();
    // Or each change of hands would look at every stream that has ever used it.
    unordered_.drop_finished();
    whole_.reads.drop_finished();
    sole_user_ = mark.clock;
    sole_tick(kind) = mark.tick;
  } else {
    conflicts(bytes, kind, mark.clock, waits);
    note(bytes, kind, mark);
  }
}

void History::end_sole_use() {
  if (sole_user_ == nullptr) return;
  for (const UseKind kind : {UseKind::write, UseKind::read, UseKind::unordered}) {
    const Mark mark = sole_mark(kind);
    if (mark.finished()) continue;
    if (kind == UseKind::write) {
      whole_.write = mark;
    } else {
      (kind == UseKind::read ? whole_.reads : unordered_).add(mark);
    }
  }
  sole_user_ = nullptr;
  sole_ticks_ = {};
}

void History::note(Interval bytes, UseKind kind, Mark mark) {
  end_sole_use();
  if (kind == UseKind::unordered) {
    unordered_.add(mark);
  } else if (bytes.covers(extent_)) {
    whole_.note(kind, mark);
    if (!parts_.empty() && (kind == UseKind::write || !parts_hold_up(nullptr))) drop_all_parts();
  } else {
    note_part(bytes, kind, mark);
    if (parts_.size() >= next_sweep_) drop_finished_parts();
  }
}

void History::users(Interval bytes, const Clock* own, MarkSet& waits) const {
  conflicts(bytes, UseKind::write, own, waits);
  for (const Mark& mark : unordered_) waits.add_foreign(mark, own);
  waits.add_foreign(sole_mark(UseKind::unordered), own);
}

bool History::any_use_holds_up(const Clock* own) const noexcept {
  return Mark{sole_user_, std::ranges::max(sole_ticks_)}.holds_up(own) || unordered_.holds_up(own) ||
         required_.holds_up(own) || whole_.holds_up(own) || parts_hold_up(own);
}

void History::note_part(Interval bytes, UseKind kind, Mark mark) {
  // Leaves the tail in place and returns the head.
  const auto split = [this](Parts::iterator tail, std::uint64_t address) {
    const auto head = parts_.emplace_hint(tail, address, tail->second);
    tail->second.begin = address;
    return head;
  };

  (kind == UseKind::read ? part_reads_ : part_writes_).add(mark);
  auto part = parts_.upper_bound(bytes.begin);
  if (part != parts_.end() && part->second.begin < bytes.begin) split(part, bytes.begin);

  for (std::uint64_t at = bytes.begin; at < bytes.end; at = (part++)->first) {
    if (part == parts_.end() || part->second.begin > at) {
      const std::uint64_t gap_end = part == parts_.end() ? bytes.end : std::min(bytes.end, part->second.begin);
      part = parts_.emplace_hint(part, gap_end, Part{at, {}});
    } else if (part->first > bytes.end) {
      part = split(part, bytes.end);
    }
    part->second.record.note(kind, mark);

    // Parts that are alike become one. A write leaves them all so, and a read does once their writes have finished.
    if (at == bytes.begin) continue;
    if (const auto before = std::prev(part);
        kind == UseKind::write || before->second.record.settles_to(part->second.record)) {
      part->second.begin = before->second.begin;
      parts_.erase(before);
    }
  }
}

void History::drop_finished_parts() noexcept {
  std::erase_if(parts_, [](const auto& part) { return !part.second.record.holds_up(nullptr); });
  next_sweep_ = std::max(first_sweep, 2 * parts_.size());
}

void History::drop_all_parts() noexcept {
  parts_.clear();
  part_writes_.clear();
  part_reads_.clear();
  next_sweep_ = first_sweep;
}

}  // namespace culvert::detail
