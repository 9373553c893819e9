#include "model/plan.hpp"

#include <unordered_map>

namespace culvert::model {
namespace {

/// Branches beyond this many share lanes, which is a legal order that keeps clocks small.
constexpr std::size_t widest = 64;

using ConditionValues = std::map<CUgraphConditionalHandle, std::optional<unsigned>>;

bool holds(const Condition& condition) {
  const std::optional<unsigned> value = immortal<ConditionValues>()[condition.handle];
  if (!value) violation("a conditional node tests a handle that nothing has set");
  return value.value_or(0) != 0;
}

Action run_conditional(const Plan::Step& step) {
  return [condition = step.condition, bodies = step.bodies, body = Action()](Lane& lane) mutable {
    if (body) {
      if (!body(lane)) return false;
      if (condition.type == CU_GRAPH_COND_TYPE_IF) return true;
    }
    const std::size_t chosen = holds(condition) ? 0 : 1;
    if (chosen >= bodies.size()) return true;
    body = run_plan(bodies[chosen]);
    body(lane);
    return false;
  };
}

Action action_of(const Plan::Step& step) {
  if (step.work.type == CU_GRAPH_NODE_TYPE_CONDITIONAL) return run_conditional(step);
  return step.work.type == CU_GRAPH_NODE_TYPE_GRAPH ? run_plan(step.bodies.front()) : step.work.action;
}

/// Queues every step, and gives the ends of the lanes that it used: at least one.
std::vector<MarkPointer> spread(const Plan& plan, Lane& parent) {
  struct Branch {
    Lane* lane;
    std::size_t last;
  };
  constexpr std::size_t nothing = -1;
  std::vector<Branch> branches{{&take_lane(parent), nothing}};
  std::vector<MarkPointer> done;
  for (const Plan::Step& step : plan.steps) {
    auto branch = std::ranges::find_if(branches, [&](const Branch& candidate) {
      return candidate.last == nothing || std::ranges::count(step.dependencies, candidate.last) > 0;
    });
    if (branch == branches.end() && branches.size() < widest) branch = branches.insert(branch, {&take_lane(parent), 0});
    if (branch == branches.end()) branch -= static_cast<std::ptrdiff_t>(1 + random_below(widest));
    for (const std::size_t earlier : step.dependencies) {
      if (done[earlier]->lane != branch->lane) branch->lane->wait(done[earlier]);
    }
    branch->lane->push(step.work.what, action_of(step));
    branch->last = done.size();
    done.push_back(branch->lane->mark());
  }
  std::vector<MarkPointer> ends;
  for (const Branch& branch : branches) {
    ends.push_back(branch.lane->mark());
    branch.lane->taken = false;
  }
  return ends;
}

}  // namespace

std::shared_ptr<Plan> plan_of(const Graph& graph) {
  auto plan = std::make_shared<Plan>();
  std::unordered_map<const Node*, std::size_t> places;
  for (const Node* node : sorted_nodes(graph)) {
    places[node] = plan->steps.size();
    Plan::Step& step = plan->steps.emplace_back(Plan::Step{node->id, node->work, node->condition});
    for (const Node* earlier : node->dependencies) step.dependencies.push_back(places.at(earlier));
    for (const auto& body : node->bodies) step.bodies.push_back(plan_of(*body));
  }
  return plan;
}

Action run_plan(std::shared_ptr<const Plan> plan) {
  return [plan = std::move(plan), ends = std::vector<MarkPointer>()](Lane& lane) mutable {
    if (ends.empty()) ends = spread(*plan, lane);
    if (!std::ranges::all_of(ends, &Mark::reached)) return false;
    for (const MarkPointer& end : ends) lane.clock.join(end->clock);
    return true;
  };
}

void reset_conditions(const Conditions& conditions) {
  for (const auto& [handle, value] : conditions) immortal<ConditionValues>()[handle] = value;
}

void forget_conditions(const Conditions& conditions) {
  for (const auto& [handle, value] : conditions) immortal<ConditionValues>().erase(handle);
}

void set_condition(CUgraphConditionalHandle handle, unsigned value) {
  const auto found = immortal<ConditionValues>().find(handle);
  if (found == immortal<ConditionValues>().end()) return violation("a kernel sets a condition of no running graph");
  found->second = value;
}

}  // namespace culvert::model
