// Devices, contexts, streams and events.

#include <thread>

#include "support/harness.hpp"

using namespace culvert;
using namespace culvert::test;
using Catch::Matchers::ContainsSubstring;

TEST_CASE("Devices describe themselves") {
  const std::vector<Device> all = devices();
  REQUIRE_FALSE(all.empty());
  const Device& device = all.front();
  CHECK(device == Context().device());
  CHECK(device.ordinal() == 0);
  CHECK(device.memory() > std::size_t{1} << 30);
  CHECK(device.architecture() == "sm_" + std::to_string(device.compute_capability()));
  CHECK(device.multiprocessors() == device.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  CHECK_THAT(printed(device), ContainsSubstring(device.name()));
  CHECK_THROWS_AS(device.attribute(-1), DriverError);
  CHECK_REFUSED(Context(99), "99");
  CHECK_REFUSED(Context(-1), "-1");
}

TEST_CASE_METHOD(Fixture, "Handles compare by identity, and print") {
  CHECK(context == Context(0));
  CHECK(context.native() == static_cast<CUcontext>(RawContext()));
  CHECK(a == Stream(a));
  CHECK(a != b);
  CHECK(a.context() == context);
  CHECK(context.borrow_stream(a.native()) == a);
  CHECK(context.default_stream() == context.default_stream());
  const Event event = a.record_event();
  CHECK(event == Event(event));
  CHECK(event != a.record_event());
  CHECK(kernels.fill == kernels.module.kernel("fill"));
  CHECK(kernels.fill != kernels.copy);
  CHECK(printed(a) != printed(b));
  CHECK_THAT(printed(context), ContainsSubstring("Context"));
  CHECK_THAT(printed(event), ContainsSubstring("Event"));
  CHECK_THAT(printed(kernels.module), ContainsSubstring("Module"));
  CHECK_THAT(printed(kernels.fill), ContainsSubstring("fill"));
}

TEST_CASE_METHOD(Fixture, "An empty handle is refused by name") {
  CHECK_REFUSED(Stream().synchronize(), "Stream", "empty");
  CHECK_REFUSED(a.join(Stream()), "Stream", "empty");
  CHECK_REFUSED(a.wait(Event()), "Event", "empty");
  CHECK_REFUSED(a.launch(Kernel(), elements(1)), "Kernel", "empty");
  CHECK_REFUSED(Module().kernel("fill"), "Module", "empty");
}

TEST_CASE_METHOD(Fixture, "A priority is clamped, and a fork inherits it") {
  const Stream urgent = context.new_stream({.priority = -1000});
  int priority = 0;
  raw().StreamGetPriority(urgent.native(), &priority);
  CHECK(priority < 0);
  CHECK(urgent.priority() == priority);
  CHECK(urgent.fork().priority() == priority);
  CHECK(urgent.fork({.priority = 0}).priority() == 0);
}

TEST_CASE_METHOD(Fixture, "Fork, join and wait order streams without blocking the host") {
  Gate gate(a, kernels);
  const Stream forked = a.fork();
  b.join(a);
  const Event event = a.record_event();
  c.wait(event);
  const Gate later(a, kernels);
  CHECK_FALSE(event.ready());
  for (const Stream& stream : {forked, b, c}) CHECK(gate.holds(stream));
  gate.open();
  for (const Stream& stream : {forked, b, c}) stream.synchronize();
  CHECK(b.idle());
  CHECK(event.ready());
  CHECK(later.holds(a));
}

TEST_CASE_METHOD(Fixture, "Recording an Event again leaves earlier waits alone") {
  const Gate gate(a, kernels);
  const Event event = a.record_event();
  b.wait(event);
  c.record(event);
  event.synchronize();
  CHECK(gate.holds(b));
}

TEST_CASE_METHOD(Fixture, "A join covers foreign work") {
  const Gate gate(a.native(), kernels.spin.native());
  b.join(a);
  CHECK(gate.holds(b));
}

TEST_CASE_METHOD(Fixture, "New streams do not order with the legacy stream") {
  const Gate gate(context.default_stream(), kernels);
  CHECK(a.read(a.alloc_filled<int>(1, 3)) == 3);
  CHECK(gate.holds(context.default_stream()));
}

TEST_CASE_METHOD(Fixture, "Elapsed time is between two timing Events") {
  const Event start = a.record_event({.timing = true});
  Gate gate(a, kernels);
  const Event stop = a.record_event({.timing = true, .blocking_sync = true});
  CHECK(gate.holds(a));
  gate.open();
  CHECK(elapsed(start, stop).count() > 0);
  CHECK_REFUSED(elapsed(start, a.record_event()), "stop", "timing");
}

TEST_CASE_METHOD(Fixture, "Synchronizing the Context waits for every stream, dropped ones too") {
  Slice<int> x = a.alloc<int>(100, {.kind = MemoryKind::managed});
  a.fill(x.slice(0, 50), 1);
  context.new_stream().fill(x.slice(50), 1);
  context.synchronize();
  if (on_model()) the_model().host_touches(x.data(), x.size_bytes(), model::Access::read);
  CHECK(all_are(std::vector(x.data(), x.data() + 100), 1));
  CHECK(x.state() == SliceState::idle);
}

TEST_CASE_METHOD(Fixture, "A borrowed stream keeps the application's order, and stays the application's") {
  const RawContext current;
  const RawStream theirs;
  {
    const Stream borrowed = context.borrow_stream(theirs);
    CHECK(borrowed.native() == theirs);
    Slice<int> x = borrowed.alloc_filled<int>(64, 1);
    raw().MemsetD32Async(x.address(), 2, 64, theirs);
    borrowed.launch(kernels.add, elements(64), x, x, 64);
    CHECK(all_are(a.download(x), 4));
  }
  CHECK(raw().StreamSynchronize.unchecked(theirs) == CUDA_SUCCESS);
}

TEST_CASE_METHOD(Fixture, "The per-thread streams of two threads are never taken for one") {
  Slice<int> x = a.alloc_zeros<int>(64);
  const Stream mine = context.borrow_stream(CU_STREAM_PER_THREAD);
  Gate gate(mine, kernels);
  mine.fill(x, 1);
  bool distinct = false;
  bool held = false;
  std::thread([&] {
    const Stream theirs = context.borrow_stream(CU_STREAM_PER_THREAD);
    distinct = theirs != mine;
    theirs.launch(kernels.add, elements(64), x, x, 64);
    held = gate.holds(theirs);
    gate.open();
  }).join();
  CHECK(distinct);
  CHECK(held);
  CHECK(all_are(a.download(x), 2));
}

TEST_CASE_METHOD(Fixture, "A fresh thread can use and drop any handle, and is left with no context") {
  Slice<int> x = a.alloc_filled<int>(64, 1, {.kind = GENERATE(MemoryKind::pooled, MemoryKind::plain)});
  std::vector<int> result;
  CUcontext left = context.native();
  std::thread([&, event = a.record_event()] {
    const Stream own = a.fork();
    own.wait(event);
    own.launch(Kernels().add, elements(64), x, x, 64);
    result = own.download(x);
    x.reset();
    b = {};
    left = current_context();
  }).join();
  CHECK(all_are(result, 2));
  CHECK(left == nullptr);
}

TEST_CASE("Two devices work from one thread, whatever context is current") {
  skip_unless_devices(2);
  const RawContext callers(GENERATE(0, 1));
  for (const int ordinal : {0, 1, 0}) {
    const Context context(ordinal);
    const Stream stream = context.new_stream();
    Slice<int> x = stream.alloc_filled<int>(64, ordinal + 1, {.kind = MemoryKind::plain});
    stream.fork().launch(Kernels(context).add, elements(64), x, x, 64);
    stream.record_event().synchronize();
    CHECK(x.context() == context);
    CHECK(all_are(stream.download(x), 2 * ordinal + 2));
    CHECK(current_context() == callers);
  }
  CHECK(current_context() == callers);
}

TEST_CASE_METHOD(Fixture, "Handles of another device are used through peer access, or refused") {
  skip_unless_devices(2);
  int peers = 0;
  raw().DeviceCanAccessPeer(&peers, 0, 1);
  if (peers == 0) SKIP("needs peer access");
  const Stream far = Context(1).new_stream();
  const Slice<int> x = far.alloc_filled<int>(64, 3, {.kind = GENERATE(MemoryKind::pooled, MemoryKind::plain)});
  Slice<int> y = a.alloc_zeros<int>(64);
  a.launch(kernels.add, elements(64), x, y, 64);
  CHECK(all_are(far.download(far.clone(y)), 3));
  CHECK_REFUSED(far.launch(kernels.fill, elements(64), y, 1, 64), "device 0", "device 1");
  CHECK_REFUSED(far.record(a.record_event()), "device 0", "device 1");
  CHECK_REFUSED(context.borrow_stream(far.native()), "device 0");
}

TEST_CASE_METHOD(Fixture, "Handles are used and dropped during a foreign capture without ruining it") {
  const RawContext current;
  const RawStream capturing;
  const Stream borrowed = context.borrow_stream(capturing);
  Slice<int> before = borrowed.alloc_zeros<int>(1 << 20);
  Slice<int> plain = a.alloc_zeros<int>(64, {.kind = MemoryKind::plain});
  Event event = a.record_event();

  raw().StreamBeginCapture(capturing, CU_STREAM_CAPTURE_MODE_GLOBAL);
  CHECK_REFUSED(borrowed.fill(before, 1), "capture");
  CHECK(b.read(a.alloc_filled<int>(1 << 20, 4)) == 4);
  event.synchronize();
  before.reset();
  plain.reset();
  event = {};
  c = {};
  std::thread([&] { context.synchronize(); }).join();
  CUgraph graph = nullptr;
  REQUIRE(raw().StreamEndCapture.unchecked(capturing, &graph) == CUDA_SUCCESS);
  std::size_t nodes = 1;
  raw().GraphGetNodes(graph, nullptr, &nodes);
  CHECK(nodes == 0);
  raw().GraphDestroy(graph);
}
