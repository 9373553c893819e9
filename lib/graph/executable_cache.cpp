#include "graph/executable_cache.hpp"

#include <algorithm>
#include <span>

#include "device/scope.hpp"

namespace culvert::detail {

ExecutableCache::Found ExecutableCache::find(const Program& program, std::uint64_t key) {
  const auto entry = std::ranges::find_if(entries_, [&](const Entry& candidate) {
    return candidate.fingerprint == key && same_structure(candidate.executable->program(), program);
  });
  if (entry == entries_.end()) return {};
  if (const auto patched = entry->executable->patch(program)) {
    entry->last_use = ++uses_;
    return {entry->executable.get(), false, *patched};
  }
  erase(entry);
  return {};
}

ExecutableCache::Found ExecutableCache::build(const Program& program, std::uint64_t key) {
  Lowered lowered = lower(device_, program);
  const std::size_t steps = lowered.nodes.size();
  while (!entries_.empty() && (entries_.size() == most_entries || steps_ + steps > most_steps)) {
    erase(std::ranges::min_element(entries_, {}, &Entry::last_use));
  }
  entries_.push_back({key, ++uses_, steps, std::make_unique<Executable>(device_, program, std::move(lowered))});
  steps_ += steps;
  return {entries_.back().executable.get(), true};
}

ExecutableCache::Found ExecutableCache::find_or_build(const Program& program) {
  const std::uint64_t key = fingerprint(program);
  const Found found = find(program, key);
  return found.executable != nullptr ? found : build(program, key);
}

// A structure is built when it is seen again. Building is paid from what hits have saved and from a small share of the
// time of direct sends, so a program with more structures than fit here loses a few percent at most.
ExecutableCache::Found ExecutableCache::find_if_worthwhile(const Program& program) {
  const std::size_t steps = program.steps.size();
  const std::uint64_t key = fingerprint(program);
  Found found = find(program, key);
  if (found.executable != nullptr) {
    earn(steps * launch_credit / 2);
    return found;
  }
  earn(steps);
  constexpr std::size_t launches_to_build_a_step = 2;
  constexpr std::size_t launches_to_build_a_graph = 16;
  const std::size_t cost = (steps * launches_to_build_a_step + launches_to_build_a_graph) * launch_credit;
  quietly([&] {
    if (!was_seen_before(key) || credit_ < cost) return;
    credit_ -= cost;
    found = build(program, key);
  });
  return found;
}

bool ExecutableCache::was_seen_before(std::uint64_t key) {
  constexpr std::size_t set_bits = 7;
  constexpr std::size_t ways = 8;
  seen_.resize(ways << set_bits);
  const std::span set = std::span(seen_).subspan((key >> (64 - set_bits)) * ways, ways);
  if (std::ranges::find(set, key) != set.end()) return true;
  std::shift_right(set.begin(), set.end(), 1);
  set[0] = key;
  return false;
}

void ExecutableCache::earn(std::size_t credit) noexcept { credit_ = std::min(credit_ + credit, most_credit); }

void ExecutableCache::erase(std::vector<Entry>::iterator entry) noexcept {
  steps_ -= entry->steps;
  entries_.erase(entry);
}

void ExecutableCache::clear() noexcept {
  entries_.clear();
  steps_ = 0;
}

}  // namespace culvert::detail
