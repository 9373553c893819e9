#include "graph/narrowing.hpp"

#include <algorithm>
#include <array>
#include <functional>

namespace culvert::detail {

namespace {

/// As many as the driver has hardware queues by default.
constexpr std::size_t most_tracks = 8;

/// Puts each step on one of a few tracks, whose steps run in order.
class Tracks {
 public:
  explicit Tracks(std::size_t steps) { placed_.reserve(steps); }

  /// Adds a step that must follow `wanted`, and leaves there just the edges that it needs.
  void add(std::vector<StepIndex>& wanted) {
    Reach reach{};
    for (const StepIndex step : wanted) extend(reach, step);
    const std::size_t track = choose(wanted, reach);
    if (reach[track] != ends_[track]) wanted.push_back(ends_[track] - 1);

    reach = {};
    std::ranges::sort(wanted, std::greater());
    std::size_t kept = 0;
    for (const StepIndex step : wanted) {
      if (step < reach[placed_[step].track]) continue;
      extend(reach, step);
      wanted[kept++] = step;
    }
    wanted.resize(kept);
    reach[track] = ends_[track] = static_cast<StepIndex>(placed_.size() + 1);
    placed_.push_back({reach, track});
  }

 private:
  /// By track: one more than the last step there that comes no later than some step.
  using Reach = std::array<StepIndex, most_tracks>;
  struct Placed {
    Reach reach;
    std::size_t track;
    bool is_continued = false;
  };

  void extend(Reach& reach, StepIndex step) const noexcept {
    for (std::size_t track = 0; track < most_tracks; ++track) {
      reach[track] = std::max(reach[track], placed_[step].reach[track]);
    }
  }

  std::size_t continue_from(StepIndex step) noexcept {
    placed_[step].is_continued = true;
    return placed_[step].track;
  }

  // First a track that costs no new edge; then one that keeps a chain together; then the longest unused.
  std::size_t choose(std::span<const StepIndex> wanted, const Reach& reach) noexcept {
    for (const StepIndex step : wanted) {
      if (ends_[placed_[step].track] == step + 1) return continue_from(step);
    }
    for (std::size_t track = 0; track < most_tracks; ++track) {
      if (reach[track] == ends_[track]) return track;
    }
    for (const StepIndex step : wanted) {
      if (!placed_[step].is_continued) return continue_from(step);
    }
    return std::ranges::min_element(ends_) - ends_.begin();
  }

  std::vector<Placed> placed_;
  Reach ends_{};
};

/// By step: the first that follows it, or `no_step`.
std::vector<StepIndex> first_successors(const Program& program) {
  std::vector<StepIndex> successors(program.steps.size(), no_step);
  for (auto step = static_cast<StepIndex>(program.steps.size()); step-- > 0;) {
    for (const Edge& edge : program.edges_into(step)) successors[edge.from] = step;
  }
  return successors;
}

}  // namespace

StepOrder narrowed(const Program& program) {
  // Kernels of different streams may be waiting for each other, so no order can be put on those.
  const bool may_narrow = !program.has_several_streams;
  Tracks tracks(may_narrow ? program.steps.size() : 0);
  const std::vector<StepIndex> successors = first_successors(program);
  StepOrder order;
  std::vector<StepIndex> wanted;
  for (std::size_t step = 0; step < program.steps.size(); ++step) {
    wanted.clear();
    for (const Edge& edge : program.edges_into(step)) wanted.push_back(edge.from);
    // A fill on a branch of its own costs more than it gains, so it goes in line with the work that it prepares for.
    if (may_narrow && std::holds_alternative<Memset>(program.steps[step].work) && successors[step] != no_step) {
      const std::span<const Edge> edges = program.edges_into(successors[step]);
      const auto nearest = std::ranges::upper_bound(edges, step, std::greater(), &Edge::from);
      if (nearest != edges.end()) wanted.push_back(nearest->from);
    }
    if (may_narrow) tracks.add(wanted);
    order.earlier.insert(order.earlier.end(), wanted.begin(), wanted.end());
    order.ends.push_back(order.earlier.size());
  }
  return order;
}

}  // namespace culvert::detail
