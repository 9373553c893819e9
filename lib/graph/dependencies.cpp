#include "graph/dependencies.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace culvert::detail {

namespace {

constexpr StepIndex near_steps = 64;

/// Kernels that were recorded before `global` was called use a module's variable without saying so.
bool writes_memory_of_no_stream(const Access& access) noexcept {
  return access.kind != UseKind::read && access.bytes.size() > 0 && access.allocation->home() == nullptr;
}

std::uint32_t placement_of(std::span<const Access> accesses) noexcept {
  std::uint32_t placement = 0;
  for (const Access& access : accesses) {
    const Allocation& memory = *access.allocation;
    placement = placement << 16 | memory.device().ordinal() << 4 | static_cast<std::uint32_t>(memory.kind());
  }
  return placement;
}

}  // namespace

void Dependencies::clear() noexcept {
  program_.clear();
  lanes_.erase(lanes_.begin() + 1, lanes_.end());
  lanes_[0].steps.clear();
  lanes_[0].barrier = no_step;
  lanes_[0].waited.clear();
  nodes_.clear();
  chains_.clear();
  readers_.clear();
  ++generation_;
}

LaneIndex Dependencies::add_lane() {
  lanes_.emplace_back();
  program_.has_several_streams = true;
  return static_cast<LaneIndex>(lanes_.size() - 1);
}

inline Dependencies::Usage& Dependencies::slot_for(const Allocation* root, LaneIndex lane) noexcept {
  const std::size_t mask = usages_.size() - 1;
  for (std::size_t at = (reinterpret_cast<std::uintptr_t>(root) + lane) * 0x9e3779b97f4a7c15 >> 32;; ++at) {
    Usage& slot = usages_[at & mask];
    if (slot.generation != generation_ || (slot.root == root && slot.lane == lane)) return slot;
  }
}

void Dependencies::grow_usages() {
  const std::size_t slots = std::max<std::size_t>(64, 2 * usages_.size());
  for (const Usage& usage : std::exchange(usages_, std::vector<Usage>(slots))) {
    if (usage.generation == generation_) slot_for(usage.root, usage.lane) = usage;
  }
}

inline Dependencies::Usage& Dependencies::usage_of(const Allocation& root, LaneIndex lane) {
  if (2 * program_.buffers.size() >= usages_.size()) [[unlikely]]
    grow_usages();
  Usage& usage = slot_for(&root, lane);
  if (usage.generation != generation_) {
    program_.buffers.push_back(root.extent());
    usage = {&root, generation_, lane, static_cast<std::uint32_t>(program_.buffers.size() - 1)};
  }
  return usage;
}

inline void Dependencies::follow_conflicts(LaneIndex lane, std::span<const Access> accesses) {
  const auto self = static_cast<StepIndex>(nodes_.size());
  const StepIndex barrier = lanes_[lane].barrier;
  const StepIndex first = barrier + 1;  // 0 where there is none
  for (const Access& access : accesses) {
    if (access.bytes.size() == 0) continue;
    Usage& usage = usage_of(access.allocation->root(), lane);
    const auto follow = [&](StepIndex step) {
      if (step >= first && step < self) wanted_.push_back({step, usage.buffer});
    };
    follow(usage.writer);
    if (access.kind == UseKind::read) {
      readers_.push_back({self, usage.last_reader});
      usage.last_reader = static_cast<std::uint32_t>(readers_.size() - 1);
    } else {
      for (std::uint32_t at = usage.last_reader; at != no_step; at = readers_[at].previous) follow(readers_[at].step);
      usage.writer = self;
      usage.last_reader = no_step;
    }
  }
  if (wanted_.empty() && barrier != no_step) wanted_.push_back({barrier});
}

// Only those of the steps from `first` to `last` that no other of them follows.
void Dependencies::follow_lane(LaneIndex lane, StepIndex first, StepIndex last) {
  const std::vector<StepIndex>& steps = lanes_[lane].steps;
  auto step = last == no_step ? steps.end() : std::ranges::upper_bound(steps, last);
  while (step != steps.begin() && step[-1] >= first) {
    const Node& node = nodes_[*--step];
    if (node.successor == no_step || node.successor > last) wanted_.push_back({*step});
    if (node.is_barrier) return;
  }
}

// An edge is left out where a later one is known to imply it, so that a chain stays a chain, which the driver runs
// fastest. To know that in constant time, it looks only along chains and at the nearest steps.
inline StepIndex Dependencies::commit(LaneIndex lane, const Call& call, const Step::Work& work, bool is_barrier) {
  const auto self = static_cast<StepIndex>(nodes_.size());
  if (wanted_.size() > 1) std::ranges::sort(wanted_, std::greater(), &Edge::from);
  Node node{0, no_step, lane, no_step, is_barrier};
  for (const Edge& edge : wanted_) {
    Node& earlier = nodes_[edge.from];
    Chain& chain = chains_[earlier.chain];
    const StepIndex gap = self - edge.from - 1;
    const bool is_implied = chain.linked_to == self || (gap < near_steps && (node.near_ancestors >> gap & 1) != 0);
    chain.linked_to = self;
    if (earlier.lane == lane && earlier.successor == no_step) earlier.successor = self;
    if (gap < near_steps) node.near_ancestors |= (earlier.near_ancestors << 1 | 1) << gap;
    if (is_implied) continue;
    program_.edges.push_back(edge);
    if (node.chain == no_step && chain.last == edge.from) {
      node.chain = earlier.chain;
      chain.last = self;
    }
  }
  if (node.chain == no_step) {
    node.chain = static_cast<std::uint32_t>(chains_.size());
    chains_.push_back({self, no_step});
  }
  nodes_.push_back(node);
  lanes_[lane].steps.push_back(self);
  if (is_barrier) lanes_[lane].barrier = self;
  program_.steps.push_back({call, work, program_.edges.size()});
  return self;
}

StepIndex Dependencies::add(LaneIndex lane, const Call& call, const Step::Work& work, std::span<const Access> accesses,
                            bool self_contained) {
  wanted_.clear();
  const bool is_barrier = !self_contained || std::ranges::any_of(accesses, writes_memory_of_no_stream);
  is_barrier ? follow_lane(lane, 0, no_step) : follow_conflicts(lane, accesses);
  const StepIndex step = commit(lane, call, work, is_barrier);
  if (std::holds_alternative<Memset>(work) || std::holds_alternative<DeviceCopy>(work)) {
    program_.steps.back().placement = placement_of(accesses);
  }
  return step;
}

void Dependencies::wait(LaneIndex lane, LaneIndex other, StepIndex last, const Call& call) {
  if (lane == other || last == no_step) return;
  std::vector<StepIndex>& waited = lanes_[lane].waited;
  if (waited.size() <= other) waited.resize(other + 1);
  if (last < waited[other]) return;
  wanted_.clear();
  follow_lane(lane, 0, no_step);
  follow_lane(other, waited[other], last);
  commit(lane, call, NoWork{}, true);
  waited[other] = last + 1;
}

StepIndex Dependencies::gather(LaneIndex lane, const Call& call) {
  const StepIndex last = last_of(lane);
  return last == lanes_[lane].barrier ? last : add(lane, call, NoWork{}, {}, false);
}

}  // namespace culvert::detail
