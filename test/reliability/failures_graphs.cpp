// Graphs, batches and conditionals, with each driver call and each allocation failing in turn.

#include "reliability/failures.hpp"

using namespace culvert;
using namespace culvert::test;

TEST_CASE_METHOD(Failing, "A capture, its update and its launches survive every failure") {
  survives_every_failure([&] {
    Slice<int> x = a.alloc_zeros<int>(n);
    const auto add_up = [&](int value) { add(a, a.alloc_filled<int>(n, value), x); };
    const Graph graph = a.capture([&] { add_up(1); });
    b.launch(graph);
    graph.update([&] { add_up(2); });
    b.launch(graph);
    return a.read(x) == 3;
  });
}

TEST_CASE_METHOD(Failing, "A capture with a second stream, foreign work and a host function survives every failure") {
  survives_every_failure([&] {
    Slice<int> x = a.alloc<int>(n);
    a.launch(a.capture([&] {
      a.external({writes(x)}, [&](CUstream handle) { raw().MemsetD32Async(x.address(), 2, n, handle); });
      b.join(a);
      add(b, x, x);
      a.join(b);
      a.on_host([] {});
    }));
    return a.read(x) == 4;
  });
}

TEST_CASE_METHOD(Failing, "Batches survive every failure") {
  survives_every_failure([&] {
    Slice<int> x = a.alloc<int>(n);
    for (int value = 1; value <= 3; ++value) {
      a.batch([&] {
        a.fill(x, value);
        add(a, x, x);
      });
    }
    return b.read(x) == 6;
  });
}

TEST_CASE_METHOD(Failing, "A loop on the GPU survives every failure") {
  skip_unless_model();
  const Slice<int> minus_one = a.alloc_filled<int>(1, -1);
  survives_every_failure([&] {
    Slice<int> left = b.alloc_filled<int>(1, 3);
    return a.loop_while(left, [&] { add(a, minus_one, left); }, {.max_iterations = 9}).iterations() == 3;
  });
}
