#include <cstdio>
#include <cstdlib>

#include "support/harness.hpp"
#include "support/trace.hpp"

using namespace culvert;
using namespace culvert::test;
using Catch::Matchers::ContainsSubstring;

TEST_CASE("A profiler is told of streams, compiles and batches") {
  if (in_child()) {
    const Context context;
    const Stream named = context.new_stream({.name = "halos"});
    const Stream unnamed = named.fork();
    CHECK_THROWS_AS(context.compile("not C++", {.name = "broken.cu"}), CompileError);
    const Kernels kernels(context);
    named.batch([] { std::fputs("<body>", stdout); });
    return;
  }
  skip_unless_devices();
  const ChildResult child = run_child({{"NVTX_INJECTION64_PATH", std::getenv("CULVERT_PROFILER")}});
  CHECK(child.status == 0);
  CHECK_THAT(child.output, ContainsSubstring("<domain Culvert><stream halos><stream Culvert stream "));
  CHECK_THAT(child.output, ContainsSubstring("<push compile broken.cu><pop>"));
  CHECK_THAT(child.output, ContainsSubstring("<push load><pop>"));
  CHECK_THAT(child.output, ContainsSubstring("<push batch><body><pop>"));
}

TEST_CASE("With no profiler, nothing is traced") { CHECK(!detail::is_profiled()); }
