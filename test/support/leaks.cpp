#include "support/leaks.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>

#include <culvert/context.hpp>

#include "driver/driver.hpp"
#include "support/child.hpp"
#include "support/platform.hpp"
#include "support/text.hpp"

namespace culvert::test {
namespace {

struct LeakCheck {
  model::Census before;
  bool excused = false;
};

LeakCheck& leak_check() {
  static LeakCheck check;
  return check;
}

bool has_context(int ordinal) {
  if (on_model()) return the_model().has_context(ordinal);
  unsigned flags = 0;
  int active = 0;
  detail::driver.DevicePrimaryCtxGetState(ordinal, &flags, &active);
  return active != 0;
}

/// Also on a GPU, where a free put off by one case would otherwise wait for the next case's Gate.
void settle() {
  if (detail::driver.version == 0) return;  // Culvert has not started the driver
  for (const Device& device : devices()) {
    if (!has_context(device.ordinal())) continue;
    const Context context(device);
    context.synchronize();
    context.trim();
  }
}

void report_leaks() {
  model::Census after = settled_census();
  for (const char* kind : {"device allocations", "pinned allocations", "modules", "pools", "textures and surfaces",
                           "graphs", "executable graphs"}) {
    const std::int64_t leaked = after[kind] - leak_check().before[kind];
    if (leaked > 0) fail_without_throwing(detail::text("leak: the case left ", leaked, " more ", kind));
  }
}

class ModelListener final : public Catch::EventListenerBase {
 public:
  using EventListenerBase::EventListenerBase;

  void testRunStarting(const Catch::TestRunInfo& /*run*/) override {
    // Streams that share one of the GPU's queues would wait for each other's Gates.
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
    if (!in_child()) return;
    alarm(300);
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // or it would go on using the GPU after its parent has timed out
  }

  void sectionStarting(const Catch::SectionInfo& /*section*/) override {
    if (depth_++ == 0 && on_model()) leak_check() = {the_model().census()};
  }

  /// The end of the outermost section is the last point at which a failure counts against the case.
  void sectionEnded(const Catch::SectionStats& /*section*/) override {
    if (--depth_ > 0) return;
    if (on_model()) the_model().stop_failing();
    try {
      if (!leak_check().excused) on_model() ? report_leaks() : settle();
    } catch (const std::exception& error) {
      fail_without_throwing(detail::text("the case left a device unusable: ", error.what()));
    }
    if (!on_model()) return;
    for (const std::string& violation : the_model().take_violations()) {
      fail_without_throwing("model driver: " + violation);
    }
  }

 private:
  int depth_ = 0;
};

}  // namespace

model::Census settled_census() {
  settle();
  return the_model().census();
}

void allow_leaks() { leak_check().excused = true; }

void keep_for_process(const std::function<void()>& make) {
  if (!on_model()) return make();
  model::Census before = the_model().census();
  make();
  // Only growth, since Culvert may be giving other things back meanwhile.
  for (const auto& [kind, count] : the_model().census()) {
    leak_check().before[kind] += std::max<std::int64_t>(count - before[kind], 0);
  }
}

}  // namespace culvert::test

CATCH_REGISTER_LISTENER(culvert::test::ModelListener)
