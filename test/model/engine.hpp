#pragma once

// The model's GPU. Work waits in lanes, one for each stream and for each branch of a running graph, until a call needs
// it done, chance picks it, or the host has left it alone for a few milliseconds.

#include <chrono>
#include <deque>
#include <functional>
#include <memory>

#include "model/clock.hpp"
#include "model/device.hpp"

namespace culvert::model {

struct Lane;

/// A position in a lane.
struct Mark {
  Lane* lane = nullptr;
  bool reached = false;
  Clock clock;
  std::chrono::steady_clock::time_point time;
};
using MarkPointer = std::shared_ptr<Mark>;

/// Does some work and says whether it has finished; if not it is called again later.
using Action = std::function<bool(Lane&)>;

/// Thrown by an Action to end early, after it has recorded a violation.
struct Abandoned {};

struct Lane {
  struct Step {
    const char* what = nullptr;
    Action action{};
    MarkPointer awaited{};
    MarkPointer mark{};
    std::shared_ptr<const Clock> host{};  // what the host knew when it queued the step
    bool started = false;
  };

  /// `what` must last for the life of the process.
  void push(const char* what, Action action);
  void wait(MarkPointer mark);
  MarkPointer mark();

  /// The step that is running.
  [[nodiscard]] Epoch epoch() const { return {index, clock.at(index), steps.front().what}; }

  std::size_t index = 0;
  Device* device = nullptr;
  bool taken = false;
  bool fed_by_host = true;
  Clock clock;
  std::deque<Step> steps;
};

/// A lane for a stream. Clear `taken` to give it back; its steps still run.
Lane& take_lane(Device& device);
/// A lane for work that the running step of `parent` starts.
Lane& take_lane(Lane& parent);

/// What the host knows to have finished. All threads share it, so a race between threads alone goes unseen.
const Clock& host_clock();
void tell_host(const Clock& clock);

/// May run some work, as after any call that queues some.
void let_work_run();

/// Blocks, with the mutex released, and tells the host. Refuses with a deadlock violation once out of patience.
void wait_for(const MarkPointer& mark);
/// Does not block. If the mark has been reached it tells the host.
bool poll(const MarkPointer& mark);

enum class Promise : std::uint8_t { none, finished };

/// Blocks until all work now queued on the device has run. Some calls do so without promising it.
void wait_for_device(Device& device, Promise promise);

/// As `wait_for_device`, for cuMemFree, cuMemFreeHost and loading, which hold up other threads meanwhile.
void stall_device(Device& device);
/// For a call that launches or allocates: blocks while another thread stalls the device.
void wait_out_stalls(Device& device);

/// An action that calls `function` on a thread of the driver's, without the mutex.
Action host_call(CUhostFn function, void* data);

}  // namespace culvert::model
