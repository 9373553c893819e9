// The host's time for foreign work through `external`, against the bare call.
#include "adder.hpp"
#include "harness/comparison.hpp"

namespace bench {
namespace {

void external_against_bare(Match& match, Adder& job) {
  const auto through_external = [&] {
    job.stream.external({cu::reads(job.a), cu::reads(job.b), cu::writes(job.sum)},
                        [&](CUstream on) { raw_launch(job.function, 1, on, job.raw_a, job.raw_b, job.raw_sum); });
  };
  match.time(job.rounds(), through_external, [&] { job.launch_raw(); });
}

// The runtime API, which cuBLAS and Thrust use, leaves the context current.
const Comparison external_launch({"external/3 uses", seconds_more(0.3e-6)}, [](Match& match) {
  Adder job;
  const Current current;
  external_against_bare(match, job);
});

const Comparison external_no_context({"external/no context current", seconds_more(0.3e-6)}, [](Match& match) {
  Adder job;
  external_against_bare(match, job);
});

const Comparison external_two_streams({"external/with a second stream"}, [](Match& match) {
  Adder job;
  const Current current;
  const cu::Stream second = context().new_stream();
  external_against_bare(match, job);
});

struct Operands {
  cu::View<const float> a;
  cu::View<const float> b;

  [[nodiscard]] auto kernel_arguments() const { return cu::arguments(a, b); }
};

const Comparison launch_own_type({"launch/a type of the user's"}, [](Match& match) {
  Adder job;
  const Operands operands{job.a, job.b};
  const auto launch = [&] { job.stream.launch(job.kernel, {.grid = 1, .block = Adder::count}, operands, job.sum); };
  match.time(job.rounds(), launch, [&] { job.launch_raw(); });
});

}  // namespace
}  // namespace bench
