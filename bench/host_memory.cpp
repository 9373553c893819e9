// Host memory over many rounds of allocate, launch and free on two streams: at the end, against after the first tenth.
#include <malloc.h>
#include <unistd.h>

#include <fstream>
#include <stdexcept>

#include "adder.hpp"
#include "harness/comparison.hpp"

namespace bench {
namespace {

double resident_bytes() {
  malloc_trim(0);  // Growth could hide in what earlier rows freed.
  double total_pages = 0;
  double resident_pages = 0;
  if (!(std::ifstream("/proc/self/statm") >> total_pages >> resident_pages)) {
    throw std::runtime_error("cannot read /proc/self/statm");
  }
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

// The host never waits, which gives Culvert the fewest chances to clear up.
void watch_host_memory(Match& match, int rounds) {
  Adder first;
  Adder second;
  cu::Slice<float> previous = first.stream.alloc_zeros<float>(Adder::count);
  const auto run = [&](int count) {
    for (int round = 0; round < (match.quick() ? 10 : count); ++round) {
      const Adder& job = round % 2 == 0 ? first : second;
      auto next = job.stream.alloc<float>(Adder::count * (1 + round % 7));
      job.stream.launch(job.kernel, {.grid = 1, .block = Adder::count}, first.a, previous, next);
      previous = std::move(next);
    }
    return resident_bytes();
  };
  const double early = run(rounds / 10);
  match.record(run(rounds - rounds / 10), early);
}

const Comparison memory_brief({"host/memory over 200,000 rounds", at_most(1.005), Unit::bytes},
                              [](Match& match) { watch_host_memory(match, 200'000); });

const Comparison memory_long({"long/memory over 10,000,000 rounds", at_most(1.005), Unit::bytes},
                             [](Match& match) { watch_host_memory(match, 10'000'000); });

}  // namespace
}  // namespace bench
