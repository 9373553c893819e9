// Each stated limit, from both sides. Those of sources are tested with the compiler.

#include <array>

#include "async/completion.hpp"
#include "support/harness.hpp"

using namespace culvert;
using namespace culvert::test;

namespace {

constexpr std::size_t most_argument_bytes = 32'764;

struct Table {
  std::array<int, (most_argument_bytes - sizeof(int*)) / sizeof(int)> values;
};

std::string table_kernel(std::size_t count) {
  return "struct Table { int values[" + std::to_string(count) +
         "]; };\n__global__ void last_of(int* out, Table table) { *out = table.values[sizeof table / 4 - 1]; }";
}

struct Abandoned {};

}  // namespace

TEST_CASE_METHOD(Fixture, "A kernel takes 32,764 bytes of arguments, and no more") {
  add_twin("last_of", [](Launch& launch, int* out, Table table) { launch.writes(out, 1)[0] = table.values.back(); });
  Table table{};
  const Kernel last_of = context.compile(table_kernel(table.values.size())).kernel("last_of");
  Slice<int> out = a.alloc<int>(1);
  table.values.back() = 1;
  a.launch(last_of, elements(1), out, table);
  CHECK(a.read(out) == 1);
  table.values.back() = 2;
  a.launch(a.capture([&] { a.launch_builder(last_of).arg(out).arg(table).launch(); }));
  CHECK(a.read(out) == 2);
  CHECK_THROWS_MATCHES(context.compile(table_kernel(table.values.size() + 1)), CompileError, mentions("32764"));
}

TEST_CASE_METHOD(Fixture, "Sizes may be any integer or a plain enum, and none may be negative") {
  enum { three = 3, below = -2 };  // NOLINT(performance-enum-size): as users write it
  const int negative = below;
  CHECK(elements(three).config().grid == Extent(3));
  CHECK_REFUSED(elements({three, below}), "-2 is negative");
  CHECK_REFUSED(context.new_pool({.max_bytes = negative}), "-2 is negative", "limits.cpp");
  Slice<int> x = a.alloc<int>(three);
  CHECK_REFUSED(a.copy_2d(x.clone(), x, {.width = three, .height = negative}), "-2 is negative");
}

TEST_CASE_METHOD(Fixture, "A graph takes 1,048,576 operations, those of the graphs in it included") {
  Slice<int> x = a.alloc<int>(1);
  const Graph part = a.capture([&] {
    for (int step = 1; step < 1024; ++step) a.fill(x, step);
  });
  const auto overfill = [&] {
    for (int launch = 0; launch < 1024; ++launch) a.launch(part);
    CHECK_REFUSED(a.fill(x, 0), "1048577 operations", "limit is 1048576", "loop_while");
    CHECK_REFUSED(a.launch(part), "1049600 operations");
    CHECK(a.capture_status() == CaptureStatus::active);
    throw Abandoned();  // to spare building it
  };
  CHECK_THROWS_AS(a.capture(overfill), Abandoned);
  a.launch(part);
  CHECK(a.read(x) == 1023);
}

TEST_CASE_METHOD(Fixture, "A stream caches 64 graphs, and batches beyond that still run") {
  skip_unless_model();
  Slice<int> x = a.alloc<int>(1);
  for (int fills = 2; fills < 72; ++fills) {
    for (int round = 0; round < 4; ++round) {
      a.batch([&] {
        for (int step = 1; step <= fills; ++step) a.fill(x, step + round);
      });
    }
    REQUIRE(a.read(x) == fills + 3);
  }
  CHECK(a.batch_stats().rebuilds == 70);
  CHECK(the_model().census()["executable graphs"] == 64);
}

TEST_CASE_METHOD(Fixture, "Past 1,048,576 pending Futures a new one is refused, until some have ended") {
  using detail::Completion;
  constexpr std::size_t room = 1000;
  Slice<int> x = a.alloc_zeros<int>(1);
  context.synchronize();
  // The rest are only counted, to spare making them.
  const std::size_t pretended = Completion::most_pending - room - Completion::pending;
  Completion::pending += pretended;
  std::vector<Future<>> futures(room);
  for (Future<>& future : futures) CHECK_NOTHROW(future = a.completion());

  const std::vector<int> one{1};
  CHECK_REFUSED(a.completion(), "1048576 pending Futures");
  CHECK_REFUSED(a.on_host([] {}), "1048576 pending Futures");
  CHECK_REFUSED(a.copy_async(one, x), "1048576 pending Futures");
  CHECK(a.read(x) == 0);

  futures.front().wait();
  CHECK_NOTHROW(futures.front() = a.completion());
  futures.pop_back();
  CHECK_NOTHROW(a.copy_async(one, x).get());
  Completion::pending -= pretended;
}
