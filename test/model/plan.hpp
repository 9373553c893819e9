#pragma once

#include "model/graph.hpp"

namespace culvert::model {

/// A graph as it was instantiated. A launch shares it, and a patch copies it if shared, so queued launches keep theirs.
struct Plan {
  struct Step {
    std::uint64_t node = 0;
    Work work;
    Condition condition;
    std::vector<std::size_t> dependencies{};
    std::vector<std::shared_ptr<Plan>> bodies{};
  };

  std::vector<Step> steps;  ///< Each after its dependencies.
};

std::shared_ptr<Plan> plan_of(const Graph& graph);

/// An action that runs the steps on lanes of their own, so that they come in any legal order and races between them
/// show.
Action run_plan(std::shared_ptr<const Plan> plan);

/// Gives the handles their first values, for a launch.
void reset_conditions(const Conditions& conditions);
void forget_conditions(const Conditions& conditions);

}  // namespace culvert::model
