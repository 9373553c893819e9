#include "model/engine.hpp"

#include <condition_variable>
#include <thread>
#include <utility>

namespace culvert::model {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr std::size_t longest_backlog = 2048;

struct Engine {
  std::deque<Lane> lanes;
  std::vector<Lane*> busy;
  std::shared_ptr<const Clock> host = std::make_shared<Clock>();
  std::size_t queued = 0;
  std::size_t finished = 0;

  std::condition_variable_any work_arrived;
  bool idler_started = false;
  bool idler_asleep = false;

  std::condition_variable_any call_arrived;
  std::deque<std::function<void()>> host_calls;
  bool caller_started = false;
};

Engine& engine() { return immortal<Engine>(); }

bool run_action(Lane& lane, Lane::Step& step) {
  if (lane.device->fault != CUDA_SUCCESS) return true;
  if (!std::exchange(step.started, true)) lane.clock.advance(lane.index);
  try {
    return step.action(lane);
  } catch (const Abandoned&) {
    return true;
  }
}

/// True if the lane's first step made progress.
bool try_step(Lane& lane) {
  if (lane.steps.empty() || shut_down) return false;
  Lane::Step& step = lane.steps.front();
  if (step.host) lane.clock.join(*std::exchange(step.host, nullptr));
  if (step.awaited) {
    if (!step.awaited->reached) return false;
    lane.clock.join(step.awaited->clock);
  } else if (step.mark) {
    *step.mark = {.lane = &lane, .reached = true, .clock = lane.clock, .time = steady_clock::now()};
  } else if (const std::size_t queued = engine().queued; !run_action(lane, step)) {
    return engine().queued != queued;
  }
  lane.steps.pop_front();
  if (lane.steps.empty()) std::erase(engine().busy, &lane);
  ++engine().finished;
  return true;
}

bool step_any() {
  const std::vector<Lane*>& busy = engine().busy;
  if (busy.empty()) return false;
  const std::size_t start = random_below(busy.size());
  for (std::size_t i = 0; i < busy.size(); ++i) {
    if (try_step(*busy[(start + i) % busy.size()])) return true;
  }
  return false;
}

/// Mostly runs only what the mark needs, so that everything else is as late as it may be.
bool step_towards(const Mark& mark) {
  if (one_in(8)) return step_any();
  Lane* lane = mark.lane;
  while (lane->steps.front().awaited && !lane->steps.front().awaited->reached) lane = lane->steps.front().awaited->lane;
  return try_step(*lane) || step_any();
}

void run_towards(const Mark& mark) {
  while (!mark.reached && step_towards(mark)) {
  }
}

/// A host that waits for a callback or watches mapped memory makes no calls, so something else must move the work.
[[noreturn]] void run_when_left_alone() {
  const Entered entered("the device");
  for (Engine& state = engine();;) {
    state.idler_asleep = state.busy.empty() || shut_down;
    if (state.idler_asleep) state.work_arrived.wait(mutex);
    state.idler_asleep = false;
    const std::size_t finished = state.finished;
    state.work_arrived.wait_for(mutex, 5ms);
    if (state.finished != finished) continue;
    while (step_any()) {
    }
  }
}

[[noreturn]] void serve_host_calls() {
  const Entered entered("a host function");
  for (Engine& state = engine();; state.host_calls.pop_front()) {
    state.call_arrived.wait(mutex, [&] { return !state.host_calls.empty() && !shut_down; });
    state.host_calls.front()();
  }
}

void append(Lane& lane, Lane::Step step) {
  Engine& state = engine();
  if (lane.fed_by_host) step.host = state.host;
  if (lane.steps.empty()) state.busy.push_back(&lane);
  lane.steps.push_back(std::move(step));
  ++state.queued;
  if (!std::exchange(state.idler_started, true)) std::thread(run_when_left_alone).detach();
  if (std::exchange(state.idler_asleep, false)) state.work_arrived.notify_one();
}

Lane& take_lane_after(Device& device, const Clock& clock, bool fed_by_host) {
  std::deque<Lane>& lanes = engine().lanes;
  // Going on in a used lane claims that its past has happened, so that must be true already.
  auto lane = std::ranges::find_if(lanes, [&](const Lane& used) {
    return !used.taken && used.steps.empty() && used.clock.at(used.index) <= clock.at(used.index);
  });
  if (lane == lanes.end()) {
    lanes.emplace_back();
    lane = std::prev(lanes.end());
    lane->index = lanes.size() - 1;
  }
  lane->device = &device;
  lane->taken = true;
  lane->fed_by_host = fed_by_host;
  lane->clock = clock;
  return *lane;
}

template <class Done>
void block_until(Done done) {
  std::size_t finished = engine().finished;
  steady_clock::time_point last_progress = steady_clock::now();
  while (!done()) {
    require(!shut_down, CUDA_ERROR_DEINITIALIZED);
    if (std::exchange(finished, engine().finished) != engine().finished) last_progress = steady_clock::now();
    if (steady_clock::now() - last_progress > std::chrono::milliseconds(options.patience_ms)) {
      misuse(CUDA_ERROR_LAUNCH_TIMEOUT, "deadlock: it blocks on work that does not end");
    }
    mutex.unlock();
    std::this_thread::sleep_for(100us);
    mutex.lock();
  }
}

void reach(const Mark& mark) {
  block_until([&] {
    run_towards(mark);
    return mark.reached;
  });
}

}  // namespace

void Lane::push(const char* what, Action action) { append(*this, {.what = what, .action = std::move(action)}); }

void Lane::wait(MarkPointer mark) { append(*this, {.awaited = std::move(mark)}); }

MarkPointer Lane::mark() {
  auto mark = std::make_shared<Mark>();
  mark->lane = this;
  append(*this, {.mark = mark});
  if (steps.size() == 1) try_step(*this);
  return mark;
}

Lane& take_lane(Device& device) { return take_lane_after(device, host_clock(), true); }

Lane& take_lane(Lane& parent) { return take_lane_after(*parent.device, parent.clock, false); }

const Clock& host_clock() { return *engine().host; }

void tell_host(const Clock& clock) {
  auto known = std::make_shared<Clock>(host_clock());
  known->join(clock);
  engine().host = std::move(known);
}

void let_work_run() {
  if (one_in(8)) step_any();
  while (engine().queued - engine().finished > longest_backlog && step_any()) {
  }
}

void wait_for(const MarkPointer& mark) {
  reach(*mark);
  tell_host(mark->clock);
}

bool poll(const MarkPointer& mark) {
  if (one_in(2)) run_towards(*mark);
  if (mark->reached) tell_host(mark->clock);
  return mark->reached;
}

void wait_for_device(Device& device, Promise promise) {
  std::vector<MarkPointer> marks;
  for (Lane& lane : engine().lanes) {
    if (lane.device == &device && lane.fed_by_host) marks.push_back(lane.mark());
  }
  for (const MarkPointer& mark : marks) {
    reach(*mark);
    if (promise == Promise::finished) tell_host(mark->clock);
  }
}

void stall_device(Device& device) {
  ++device.stalls;
  const std::unique_ptr<Device, void (*)(Device*)> stall(&device, [](Device* stalled) { --stalled->stalls; });
  wait_for_device(device, Promise::none);
}

void wait_out_stalls(Device& device) {
  if (device.stalls > 0) block_until([&] { return device.stalls == 0; });
}

Action host_call(CUhostFn function, void* data) {
  return [function, data, returned = std::shared_ptr<bool>()](Lane& lane) mutable {
    if (returned) return *returned;
    returned = std::make_shared<bool>(false);
    tell_host(lane.clock);
    engine().host_calls.emplace_back([function, data, returned] {
      const char* call = std::exchange(current_call, nullptr);
      in_host_function = true;
      mutex.unlock();
      function(data);
      mutex.lock();
      in_host_function = false;
      current_call = call;
      *returned = true;
    });
    if (!std::exchange(engine().caller_started, true)) std::thread(serve_host_calls).detach();
    engine().call_arrived.notify_one();
    return false;
  };
}

}  // namespace culvert::model
