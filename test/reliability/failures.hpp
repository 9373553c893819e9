#pragma once

#include <functional>

#include "support/harness.hpp"

namespace culvert::test {

/// Runs a scenario over and over, and makes one step of it fail each time.
struct Failing : Fixture {
  static constexpr std::size_t n = 16;
  /// It says whether its results were right. It must not assert, since that allocates.
  using Scenario = std::function<bool()>;

  /// Each driver call fails in turn, frees included, and then each `operator new` of this thread. Every time the
  /// scenario gives the right results or an error, nothing leaks, and the streams go on working.
  void survives_every_failure(const Scenario& scenario);

  /// `target += source`
  void add(const Stream& stream, const View<const int>& source, const View<int>& target) const {
    stream.launch(kernels.add, elements(target.size()), source, target, target.size());
  }

  /// Runs after each attempt, with nothing failing: for what an error leaves in the caller's hands.
  std::function<void()> clean_up = [] {};

 private:
  void fail_driver_calls(const Scenario& scenario);
  void fail_allocations(const Scenario& scenario);
  /// Returns what `stop_failing` does: whether the failure was reached.
  bool attempt(const Scenario& scenario, bool (*stop_failing)());
  void check_recovery();
  [[nodiscard]] static model::Census holdings();

  model::Census usual_holdings_;
};

}  // namespace culvert::test
