#pragma once

#include <memory>
#include <mutex>
#include <string>

#include <culvert/graph.hpp>

#include "graph/capture.hpp"
#include "graph/executable.hpp"

namespace culvert::detail {

/// What a Graph is a handle to.
class GraphState {
 public:
  GraphState(Queue& home, Recording recording, CaptureMode mode, GraphOptions options, const Call& call);
  GraphState(const GraphState&) = delete;
  GraphState& operator=(const GraphState&) = delete;
  ~GraphState();

  /// Runs it, or adds it to the capture that `queue` is in.
  void launch(Queue& queue, const Call& call);
  /// Returns whether the executable was kept.
  bool update(FunctionRef<void()> body, const Call& call);

  [[nodiscard]] CUgraphExec handle();
  [[nodiscard]] std::shared_ptr<const Recording> recording();
  [[nodiscard]] Queue& home() const noexcept { return *home_; }

 private:
  /// Holds what the launches so far need, beyond memory and modules, and is deleted once they have finished.
  struct InFlight final : Deferrable {
    ~InFlight() override;

    std::shared_ptr<Executable> executable;
    std::vector<std::shared_ptr<const void>> objects;
  };

  bool install(Recording& recording, const Call& call);
  static void retire(std::unique_ptr<InFlight> in_flight) noexcept;

  Ref<Queue> home_;
  CaptureMode mode_;
  GraphOptions options_;
  std::mutex mutex_;  // guards the two below, and the driver's objects, which are not thread-safe
  std::shared_ptr<const Recording> recording_;
  std::unique_ptr<InFlight> in_flight_;
};

/// Submits one run of a recording, which `launch` hands to the driver.
Mark submit_run(Queue& queue, const Holdings& holdings, DriverCall launch, const Call& call);

}  // namespace culvert::detail
