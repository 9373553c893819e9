// Changing a graph, by update and by batch.

#include <stdexcept>

#include "graph/graphs.hpp"

using namespace culvert;
using namespace culvert::test;

TEST_CASE_METHOD(Graphs, "An update changes arguments without instantiating, and queued launches keep theirs") {
  const bool foreign = GENERATE(false, true);
  const auto step = [&](int value, const View<int>& sum) {
    a.fill(x, value);
    if (foreign) a.external({writes(x)}, [&](CUstream s) { raw().MemsetD32Async(x.address(), value, n, s); });
    add(a, a.clone(x), sum);
  };
  const Graph graph = a.capture([&] { step(1, y); });
  Gate gate(a, kernels);
  a.launch(graph);
  if (on_model()) the_model().take_calls();
  CHECK(graph.update([&] { step(20, z); }));
  if (on_model()) CHECK(take_calls_of("cuGraphInstantiateWithFlags") == 0);
  b.launch(graph);
  CHECK(gate.closed());
  gate.open();
  CHECK(all_are(c.download(z), 20));
  CHECK(holds(y, 1));
  CHECK(holds(a.adopt(y.release(), n), 1));
}

TEST_CASE_METHOD(Graphs, "An update with other operations or other edges rebuilds the graph") {
  const Graph graph = a.capture([&] { add(a, one, x), add(a, one, y); });
  a.launch(graph);
  CHECK_FALSE(graph.update([&] { add(a, one, x), add(a, x, y); }));
  CHECK(edges_of(graph) == Edges{{0, 1}});
  a.launch(graph);
  CHECK(holds(y, 3));
  CHECK_FALSE(graph.update([&] { a.fill(y, 9); }));
  a.launch(graph);
  CHECK(holds(y, 9));
}

TEST_CASE_METHOD(Graphs, "An update that throws leaves the graph as it was") {
  const Graph graph = a.capture([&] { add(a, one, x); });
  const auto body = [&] {
    add(a, one, y);
    throw std::domain_error("mine");
  };
  CHECK_THROWS_AS(graph.update(body), std::domain_error);
  a.launch(graph);
  CHECK(holds(x, 1));
  CHECK(holds(y, 0));
}

TEST_CASE_METHOD(Graphs, "An update or a batch runs the new grid, block, shared memory and cluster") {
  if (context.device().compute_capability() < 90) SKIP("clusters need sm_90");
  add_twin("report_cluster", [](Launch& launch, unsigned* out) { launch.writes(out)[0] = launch.shape().cluster[0]; });
  const Kernel report_cluster = context
                                    .compile(R"(
    extern "C" __global__ void report_cluster(unsigned* out) {
      if (blockIdx.x + threadIdx.x == 0) asm("mov.u32 %0, %%cluster_nctaid.x;" : "=r"(*out));
    })")
                                    .kernel("report_cluster");
  Slice<unsigned> report = a.alloc_zeros<unsigned>(8);
  struct Sizes {
    unsigned grid, block, shared, cluster;
  } sizes{};
  const auto body = [&] {
    a.launch(kernels.report_shape, {.grid = sizes.grid, .block = sizes.block, .shared_bytes = sizes.shared}, report);
    a.launch(report_cluster, {.grid = sizes.grid, .block = 1, .cluster = sizes.cluster}, report.slice(7));
  };
  const bool batched = GENERATE(false, true);
  const Graph graph = a.capture([] {});
  for (const Sizes next : {Sizes{4, 32, 0, 1}, Sizes{4, 32, 0, 1}, Sizes{8, 64, 100 << 10, 1}, Sizes{8, 64, 16, 2},
                           Sizes{8, 32, 16, 2}, Sizes{16, 1024, 0, 2}, Sizes{16, 32, 0, 4}, Sizes{3, 32, 0, 1}}) {
    sizes = next;
    batched ? a.batch(body) : (graph.update(body), a.launch(graph));
    CHECK(a.download(report) == std::vector{sizes.grid, 1U, 1U, sizes.block, 1U, 1U, sizes.shared, sizes.cluster});
  }
}

TEST_CASE_METHOD(Graphs, "Fills and copies may change their size and their kind of memory") {
  const bool batched = GENERATE(false, true);
  const Graph graph = a.capture([] {});
  int value = 0;
  for (const std::size_t count : {3, 3, 3, 1 << 19, 5, 70'001, 1}) {
    for (const MemoryKind kind : {MemoryKind::pooled, MemoryKind::plain, MemoryKind::managed}) {
      Slice<int> from = a.alloc<int>(count, {.kind = kind});
      Slice<int> to = a.alloc_zeros<int>(count + 1, {.kind = kind});
      const auto body = [&] {
        a.fill(from, ++value);
        a.copy(from, to.slice(0, count));
      };
      batched ? a.batch(body) : (graph.update(body), a.launch(graph));
      CHECK(holds(to.slice(0, count), value));
      CHECK(a.read(to, count) == 0);
    }
    context.synchronize();
  }
}

TEST_CASE_METHOD(Graphs, "A graph fills and copies more than 4 GiB", "[exclusive]") {
  skip_unless_gpu();
  constexpr std::size_t bytes = (std::size_t{4} << 30) + 12'345;
  if (context.device().memory() < 4 * bytes) SKIP("the device is too small");
  Slice<char> from = a.alloc<char>(bytes);
  Slice<char> to = a.alloc_zeros<char>(bytes);
  a.launch(a.capture([&] { a.fill(from, 'c'), a.copy(from, to); }));
  CHECK(a.read(to, 0) == 'c');
  CHECK(a.read(to, bytes - 1) == 'c');
}

TEST_CASE_METHOD(Graphs, "Cooperative and programmatic launches are barriers, and run") {
  const auto body = [&] {
    a.launch(kernels.add, elements(n).cooperative(), one, x, n);
    a.launch(kernels.add, elements(n).programmatic(), one, y, n);
    add(a, one, z);
  };
  const Graph graph = a.capture(body);
  CHECK(edges_of(graph) == Edges{{0, 1}, {1, 2}});
  a.launch(graph);
  for (int run = 0; run < 3; ++run) a.batch(body);
  CHECK(holds(x, 4));
  CHECK(holds(y, 4));
}
