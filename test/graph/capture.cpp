// Recording and replaying.

#include <stdexcept>
#include <thread>

#include "graph/graphs.hpp"

using namespace culvert;
using namespace culvert::test;

TEST_CASE_METHOD(Graphs, "A capture calls its body once and runs nothing; each launch runs all of it") {
  int calls = 0;
  const Graph graph = a.capture([&] {
    ++calls;
    CHECK(a.capture_status() == CaptureStatus::active);
    add(a, one, x);
    a.copy(x, y);
    a.fill(z, 7);
    add(a, y, z);
  });
  CHECK(a.capture_status() == CaptureStatus::none);
  CHECK(holds(x, 0));
  for (const Stream& stream : {a, b, a}) stream.launch(graph);
  CHECK(calls == 1);
  CHECK(holds(y, 3));
  CHECK(holds(z, 10));
  CHECK(printed(graph) == "Graph(4 steps, 3 edges, device 0)");
}

TEST_CASE_METHOD(Graphs, "begin_capture and end_capture work in each mode and with each flag") {
  const auto mode = GENERATE(CaptureMode::relaxed, CaptureMode::thread_only, CaptureMode::global);
  const auto flags = GENERATE(GraphOptions{}, GraphOptions{.auto_free_on_launch = true, .upload = true},
                              GraphOptions{.device_launch = true}, GraphOptions{.use_node_priority = true});
  const Stream urgent = context.new_stream({.priority = -1});
  urgent.begin_capture({.mode = mode});
  Slice<int> two = urgent.alloc_filled<int>(n, 2);
  add(urgent, two, x);
  const Graph graph = urgent.end_capture(flags);
  urgent.launch(graph);
  urgent.launch(graph);
  CHECK(holds(x, 4));
}

TEST_CASE_METHOD(Graphs, "An empty capture gives a graph that does nothing") {
  if (GENERATE(false, true)) static_cast<void>(a.native());
  a.begin_capture();
  const Graph graph = a.end_capture();
  a.launch(graph);
  CHECK(holds(x, 0));
  CHECK(edges_of(graph).empty());
}

TEST_CASE_METHOD(Graphs, "Captures that are begun or ended wrongly are refused") {
  CHECK_REFUSED(a.end_capture(), "end_capture", "begin_capture");
  CHECK_REFUSED(context.default_stream().begin_capture(), "legacy");
  CHECK_REFUSED(a.launch(Graph()), "Graph");
  a.begin_capture({.mode = CaptureMode::thread_only});
  CHECK_REFUSED(a.begin_capture(), "already");
  b.join(a);
  CHECK_REFUSED(b.end_capture(), "began it");
  bool refused = false;
  std::thread([&] {
    try {
      static_cast<void>(a.end_capture());
    } catch (const ArgumentError&) {
      refused = true;
    }
  }).join();
  CHECK(refused);
  add(b, one, x);
  a.launch(a.end_capture());
  CHECK(holds(x, 1));
  CHECK_REFUSED(a.capture([&] { static_cast<void>(a.end_capture()); }), "by itself");
}

TEST_CASE_METHOD(Graphs, "Forks, joins and events order the work inside a capture") {
  if (GENERATE(false, true)) static_cast<void>(a.native());
  Event filled;
  const Graph graph = a.capture([&] {
    fill(a, x, 2);
    filled = a.record_event();
    const Stream side = a.fork();
    CHECK(side.capture_status() == CaptureStatus::active);
    add(side, x, y);
    b.wait(filled);
    add(b, x, z);
    add(b, y, z);  // ordered by its data alone
    a.join(side);
    a.join(b);
    add(a, z, x);
  });
  CHECK(b.capture_status() == CaptureStatus::none);
  a.launch(graph);
  CHECK(holds(x, 6));
  CHECK_REFUSED(filled.synchronize(), "inside a capture");
  CHECK_REFUSED(c.wait(filled), "inside a capture");
  a.record(filled);
  filled.synchronize();
}

TEST_CASE_METHOD(Graphs, "A stream whose work depends on a recording joins it, and any other runs at once") {
  const Graph add_x_to_y = c.capture([&] { add(c, x, y); });
  const int way = GENERATE(0, 1, 2, 3, 4);
  const auto body = [&] {
    add(a, one, x);
    add(c, one, z);
    if (way == 0) add(b, x, y);
    if (way == 1) b.launch(add_x_to_y);
    if (way == 2) b.run_if(x, [&] { add(b, x, y); });
    if (way == 3) {
      b.external({reads(x), writes(y)},
                 [&](CUstream s) { raw().MemcpyAsync(y.address(), x.address(), x.size_bytes(), s); });
    }
    if (way == 4) b.run_if(one, [&] { add(b, x, y); });
    CHECK(b.capture_status() == CaptureStatus::active);
    CHECK(c.capture_status() == CaptureStatus::none);
  };
  const Graph graph = a.capture(body);
  a.launch(graph);
  a.launch(graph);
  CHECK(holds(y, way == 3 ? 2 : 3));
  CHECK(holds(z, 1));
}

TEST_CASE_METHOD(Graphs, "A wait for work outside the capture holds up every replay") {
  const bool by_event = GENERATE(false, true);
  Gate gate(b, kernels);
  const Event event = b.record_event();
  const Graph graph = a.capture([&] {
    by_event ? a.wait(event) : a.join(b);
    add(a, one, x);
  });
  a.record(event);
  c.launch(graph);
  CHECK(gate.holds(c));
  gate.open();
  CHECK(holds(x, 1));
}

TEST_CASE_METHOD(Graphs, "Every replay is ordered against writers and readers on other streams") {
  fill(b, x, 1);
  const Graph graph = a.capture([&] { add(a, x, y); });
  int sum = 0;
  for (int value = 2; value < 5; ++value) {
    Gate gate(b, kernels);
    fill(b, x, value);
    a.launch(graph);
    fill(c, x, -100);
    CHECK(gate.holds(a));
    CHECK(gate.holds(c));
    gate.open();
    CHECK(all_are(b.download(y), sum += value));
  }
}

TEST_CASE_METHOD(Graphs, "A replay does not wait for Views that it does not touch") {
  const Graph graph = a.capture([&] {
    fill(a, x.slice(0, 8), 1);
    fill(a, x.slice(8, 16), 1);
  });
  const Gate gate(b, kernels);
  fill(b, x.slice(16), 2);
  a.launch(graph);
  CHECK(holds(x.slice(0, 16), 1));
  CHECK(gate.closed());
}

TEST_CASE_METHOD(Graphs, "A module variable that is first named after the capture is ordered against its replays") {
  add_twin("read_setting",
           [](Launch& launch, int* out) { launch.writes(out)[0] = launch.reads(launch.variable<int>("setting"))[0]; });
  const Module module = context.compile(
      R"(__constant__ int setting; extern "C" __global__ void read_setting(int* out) { *out = setting; })");
  const Kernel kernel = module.kernel("read_setting");
  const Graph graph = a.capture([&] { a.launch(kernel, {.grid = 1, .block = 1}, x); });
  const View<int> setting = module.global<int>("setting");
  Gate gate(b, kernels);
  b.fill(setting, 9);
  a.launch(graph);
  CHECK(gate.holds(a));
  gate.open();
  CHECK(a.read(x) == 9);
}

TEST_CASE_METHOD(Graphs, "A blocking call in a recording is refused by name, and the recording goes on") {
  if (GENERATE(false, true)) static_cast<void>(a.native());
  const auto body = [&] {
    add(a, one, x);
    std::vector<int> host(n);
    CHECK_REFUSED(a.synchronize(), "synchronize", "recorded");
    CHECK_REFUSED(a.idle(), "idle");
    CHECK_REFUSED(a.download(x), "download");
    CHECK_REFUSED(a.read(x), "read");
    CHECK_REFUSED(a.copy(x, host), "copy");
    CHECK_REFUSED(context.synchronize(), "synchronize");
    CHECK_REFUSED(a.record_event().synchronize(), "synchronize");
    CHECK(all_are(b.download(one), 1));
    add(a, one, x);
  };
  a.launch(a.capture(body));
  a.loop_while(one, body, {.max_iterations = 2});
  CHECK(holds(x, 6));
}

TEST_CASE_METHOD(Graphs, "A temporary host range that is uploaded during capture is replayed with its values") {
  const std::size_t count = GENERATE(std::size_t{n}, std::size_t{1} << 20);
  Slice<int> sum = a.alloc_zeros<int>(count);
  const Graph graph = a.capture([&] {
    std::vector<int> host(count, 5);
    const Slice<int> uploaded = a.upload(host);
    std::ranges::fill(host, 3);
    a.copy(std::span(host).first(n), y);
    std::ranges::fill(host, -1);
    add(a, uploaded, sum);
  });
  for (int run = 0; run < 2; ++run) {
    fill(a, y, 0);
    a.launch(graph);
  }
  CHECK(holds(sum, 10));
  CHECK(holds(y, 3));
}

TEST_CASE_METHOD(Graphs, "When a body with a fork and an allocation throws, nothing is left behind") {
  const bool exposed = GENERATE(false, true);
  const std::size_t before = context.memory_stats().in_use;
  Stream side;
  const auto body = [&] {
    side = a.fork();
    if (exposed) static_cast<void>(side.native());
    const Slice<int> temporary = side.alloc_filled<int>(n, 4);
    add(side, temporary, x);
    throw std::domain_error("mine");
  };
  CHECK_THROWS_MATCHES(a.capture(body), std::domain_error, mentions("mine"));
  CHECK(context.memory_stats().in_use == before);
  CHECK(side.capture_status() == CaptureStatus::none);
  add(side, one, x);
  a.launch(a.capture([&] { add(a, one, x); }));
  CHECK(holds(x, 2));
}

TEST_CASE_METHOD(Graphs, "A graph can be launched in another capture, and in a batch") {
  const bool foreign = GENERATE(false, true);
  const Graph inner = b.capture([&] {
    add(b, one, x);
    add(b, one, y);
    if (foreign) b.external({writes(z)}, [&](CUstream s) { raw().MemsetD32Async(z.address(), 3, n, s); });
  });
  const auto twice = [&] {
    a.launch(inner);
    add(a, x, y);
    a.launch(inner);
  };
  a.launch(a.capture(twice));
  CHECK(holds(y, 3));
  a.batch(twice);
  CHECK(holds(x, 4));
  CHECK(holds(y, 8));
  CHECK(holds(z, foreign ? 3 : 0));
}

TEST_CASE_METHOD(Graphs, "A graph and a capture stay on their device") {
  skip_unless_devices(2);
  const Stream far = Context(1).new_stream();
  const Graph graph = a.capture([&] { CHECK_THROWS_AS(far.join(a), Unsupported); });
  CHECK_REFUSED(far.launch(graph), "device 0", "device 1");
}
