#include <numeric>
#include <span>

#include "transfer/data.hpp"

using namespace culvert;
using namespace culvert::test;

static_assert(!std::is_copy_constructible_v<PinnedSlice<int>> &&
              std::is_nothrow_move_constructible_v<PinnedSlice<int>>);
static_assert(std::is_same_v<decltype(std::declval<const PinnedSlice<int>&>().host()), std::span<const int>>);
static_assert(std::is_same_v<decltype(std::declval<PinnedSlice<int>&>().slice(0, 1).host()), std::span<int>>);
static_assert(!HostRange<PinnedSlice<int>> && !WritableDeviceRange<const PinnedSlice<int>>);

TEST_CASE_METHOD(Fixture, "Pinned memory goes wherever a Slice does") {
  PinnedSlice<int> in = context.alloc_pinned(counting(100));
  PinnedSlice<int> out = context.alloc_pinned<int>(100);
  CHECK(in.kind() == MemoryKind::pinned);
  CHECK_THAT(printed(in), Catch::Matchers::StartsWith("PinnedSlice<int>(100 elements"));

  Slice<int> x = a.upload(in);
  b.launch(kernels.add, elements(100), in, x, 100);
  c.copy(x.slice(50), out.slice(0, 50));
  a.copy(in.slice(0, 25), out.slice(50, 75));
  b.copy(std::vector(25, -1), out.slice(75));
  const std::span<int> host = out.host();
  CHECK(std::vector{host[0], host[49], host[50], host[74], host[99]} == std::vector{100, 198, 0, 24, -1});
  CHECK(same(c.download(out), host));
  CHECK(a.read(out, 49) == 198);
}

TEST_CASE_METHOD(Fixture, "Empty and misused pinned memory") {
  PinnedSlice<int> none;
  PinnedSlice<int> empty = context.alloc_pinned<int>(0);
  std::vector<int> nothing;
  a.copy(none, context.pin(nothing));
  CHECK(a.upload(empty).empty());
  CHECK(none.host().empty());
  CHECK(context.alloc_pinned(nothing).host().empty());

  PinnedSlice<int> some = context.alloc_pinned<int>(8);
  CHECK_REFUSED(some.slice(4, 9), "[4, 9)", "8");
  CHECK_REFUSED(a.copy(some, a.alloc<int>(7)), "8", "7");
  CHECK_REFUSED(a.copy(some.slice(0, 4), some.slice(2, 6)), "overlap");
  CHECK_REFUSED(context.pin(some.host()), "pinned memory already");
  CHECK_REFUSED(context.alloc_pinned<int>(SIZE_MAX / 2), "size_t");
  CHECK_THROWS_MATCHES(context.alloc_pinned<char>(SIZE_MAX / 2), OutOfMemory, mentions("pinned", "the host has"));
  some.reset();
  CHECK_REFUSED(some.host(), "reset");
}

TEST_CASE_METHOD(Fixture, "Copies with pinned memory do not block") {
  PinnedSlice<int> first = context.alloc_pinned(counting(many));
  PinnedSlice<int> second = context.alloc_pinned<int>(many);
  PinnedSlice<int> third = context.alloc_pinned<int>(many);
  Gate gate(a, kernels);
  a.copy(a.upload(first), second);
  a.copy(second, third);
  CHECK(third.state() == SliceState::busy);
  CHECK(gate.holds(a));
  gate.open();
  CHECK(same(third.host(), counting(many)));
}

TEST_CASE_METHOD(Fixture, "A pinned source that is dropped with its upload queued keeps its bytes") {
  PinnedSlice<int> source = context.alloc_pinned(counting(many));
  const int* const memory = source.data();
  Gate gate(a, kernels);
  const Slice<int> x = a.upload(source);
  source.reset();
  PinnedSlice<int> next = context.alloc_pinned(counting(many, -7));
  CHECK(next.data() != memory);
  CHECK(gate.holds(a));
  gate.open();
  CHECK(same(a.download(x), counting(many)));
  CHECK(context.alloc_pinned<int>(many).data() == memory);
}

TEST_CASE_METHOD(Fixture, "host waits for a queued upload before it lets the source be written") {
  PinnedSlice<int> source = context.alloc_pinned(counting(many));
  Gate gate(a, kernels);
  const Slice<int> x = a.upload(source);
  CHECK(std::as_const(source).host()[5] == 5);  // a reader need not wait
  const std::jthread opener([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    gate.open();
  });
  const std::span<int> host = source.host();
  CHECK_FALSE(gate.closed());
  std::memset(host.data(), 0, host.size_bytes());
  CHECK(same(b.download(x), counting(many)));
}

TEST_CASE("host waits only for its own range, with one stream too") {
  const Context context;
  const Kernels kernels(context);
  const Stream stream = context.new_stream();
  const Stream second = GENERATE(false, true) ? context.new_stream() : Stream();
  const Slice<int> x = stream.upload(counting(8));
  PinnedSlice<int> out = context.alloc_pinned<int>(8);

  stream.copy(x.slice(0, 4), out.slice(0, 4));
  Gate gate(stream, kernels);
  stream.copy(x.slice(4), out.slice(4));
  CHECK(same(out.slice(0, 4).host(), counting(4)));
  if (on_model()) the_model().host_touches(out.data(), 4 * sizeof(int), model::Access::write);
  CHECK(gate.holds(stream));
  gate.open();
  CHECK(same(out.host(), counting(8)));
}

TEST_CASE_METHOD(Fixture, "Pinned memory is reused without the driver, and stays bounded under a busy stream") {
  skip_unless_model();
  Slice<int> x = a.alloc<int>(1000);
  context.alloc_pinned<int>(1000).reset();
  the_model().take_calls();
  for (int round = 0; round < 100; ++round) context.alloc_pinned<int>(1000).reset();
  CHECK_FALSE(the_model().take_calls().contains("cuMemHostAlloc"));
  for (int round = 0; round < 500; ++round) a.copy(context.alloc_pinned<int>(1000), x);
  CHECK(the_model().take_calls()["cuMemHostAlloc"] < 20);
}

TEST_CASE_METHOD(Fixture, "A range of the caller's is pinned for the life of its handle", "[exclusive]") {
  std::vector<int> values(many);
  const Slice<int> x = a.upload(counting(many));
  {
    PinnedSlice<int> pinned = context.pin(values);
    CHECK(pinned.data() == values.data());
    CHECK_REFUSED(context.pin(std::span(values).subspan(10)), "already");
    const Gate gate(a, kernels);
    a.copy(x, pinned);
    CHECK(gate.holds(a));
  }
  CHECK(same(values, counting(many)));
  CHECK(context.pin(values).size() == many);
}
