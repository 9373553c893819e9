#include "model/shadow.hpp"

namespace culvert::model {

Shadow::Runs::iterator Shadow::split_at(std::size_t offset) {
  const auto next = runs_.lower_bound(offset);
  if (next != runs_.end() && next->first == offset) return next;
  return runs_.emplace_hint(next, offset, next == runs_.begin() ? Run{} : std::prev(next)->second);
}

std::optional<Epoch> Shadow::note(std::size_t first, std::size_t last, Access access, const Epoch& epoch,
                                  const Clock& clock) {
  if (first == last) return std::nullopt;
  const auto begin = split_at(first);
  const auto end = split_at(last);
  std::optional<Epoch> conflict;
  for (auto position = begin; position != end; ++position) {
    Run& run = position->second;
    if (!clock.covers(run.write)) conflict = run.write;
    std::erase_if(run.reads, [&](const Epoch& read) { return clock.covers(read); });
    // An atomic races with what a read races with: plain writes, among them the allocation and the free.
    if (access != Access::write) {
      run.reads.push_back(epoch);
    } else if (!run.reads.empty()) {
      conflict = run.reads.front();
    }
  }
  if (access == Access::write) {
    begin->second = {.write = epoch, .reads = {}};
    runs_.erase(std::next(begin), end);
  }
  return conflict;
}

}  // namespace culvert::model
