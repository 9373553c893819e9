#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/program.hpp"

namespace culvert::detail {

/// One stream of a recording, from 0.
using LaneIndex = std::uint32_t;

/// Adds steps to a Program, each with edges from only those steps that it must follow for stream order to hold.
/// A step takes constant time on average, but for sorting its own edges, and no memory once `clear` has been called.
class Dependencies {
 public:
  explicit Dependencies(Program& program) : program_(program), lanes_(1) {}

  /// Empties the Program too. One lane remains.
  void clear() noexcept;
  LaneIndex add_lane();

  /// A self-contained step follows the steps of its lane with which it shares a written allocation. Any other is a
  /// barrier in its lane.
  StepIndex add(LaneIndex lane, const Call& call, const Step::Work& work, std::span<const Access> accesses,
                bool self_contained);
  /// Later steps of `lane` follow those of `other` up to `last`.
  void wait(LaneIndex lane, LaneIndex other, StepIndex last, const Call& call);
  /// A step that follows all of the lane so far, or `no_step` if the lane is empty.
  StepIndex gather(LaneIndex lane, const Call& call);
  [[nodiscard]] StepIndex last_of(LaneIndex lane) const noexcept {
    return lanes_[lane].steps.empty() ? no_step : lanes_[lane].steps.back();
  }

 private:
  struct Node {
    std::uint64_t near_ancestors;  // bit n: it follows the step n + 1 before it
    std::uint32_t chain;           // each step of a chain follows the one before
    LaneIndex lane;
    StepIndex successor;  // the first in its lane
    bool is_barrier;
  };
  struct Chain {
    StepIndex last;
    StepIndex linked_to;  // the latest step that was given an edge from this chain
  };
  struct Lane {
    std::vector<StepIndex> steps;
    StepIndex barrier = no_step;
    std::vector<StepIndex> waited;  // by lane: one more than the last step waited for
  };
  /// What one lane has done with one allocation. The allocation is only a key, and may be gone.
  struct Usage {
    const Allocation* root = nullptr;
    std::uint64_t generation = 0;
    LaneIndex lane = 0;
    std::uint32_t buffer = 0;
    StepIndex writer = no_step;
    std::uint32_t last_reader = no_step;  // in `readers_`
  };
  struct Reader {
    StepIndex step;
    std::uint32_t previous;
  };

  Usage& usage_of(const Allocation& root, LaneIndex lane);
  Usage& slot_for(const Allocation* root, LaneIndex lane) noexcept;
  void grow_usages();
  void follow_conflicts(LaneIndex lane, std::span<const Access> accesses);
  void follow_lane(LaneIndex lane, StepIndex first, StepIndex last);
  StepIndex commit(LaneIndex lane, const Call& call, const Step::Work& work, bool is_barrier);

  Program& program_;
  std::vector<Lane> lanes_;
  std::vector<Node> nodes_;
  std::vector<Chain> chains_;
  std::vector<Usage> usages_;  // a hash table, emptied by changing the generation
  std::uint64_t generation_ = 1;
  std::vector<Reader> readers_;
  std::vector<Edge> wanted_;  // by the step that is being added
};

}  // namespace culvert::detail
