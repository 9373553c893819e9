// Types of the user's as kernel arguments.

#include "support/harness.hpp"

using namespace culvert;
using namespace culvert::test;

namespace {

/// Two arguments: its memory and its length.
struct Column {
  Slice<int> values;

  auto kernel_arguments() { return arguments(values, values.size()); }
  [[nodiscard]] auto kernel_arguments() const { return arguments(values, values.size()); }
};

/// One argument.
struct Wrapped {
  View<int> values;

  [[nodiscard]] View<int> kernel_arguments() const { return values; }
};

struct Window {
  int* first;
  std::size_t count;
};

/// A struct by value, with what it really touches.
struct Part {
  View<int> values;
  UseKind kind;

  [[nodiscard]] auto kernel_arguments() const {
    return arguments(Window{values.data(), values.size()}, Use{values, kind});
  }
};

/// Stands for a type from another library. It could go by value, but its KernelArguments come first.
struct Metres {
  double millimetres;
};

}  // namespace

template <>
struct culvert::KernelArguments<Metres> {
  static double get(const Metres& length) { return length.millimetres / 1000; }
};

namespace {

struct Nested {
  Wrapped inner;
  Metres length;

  [[nodiscard]] auto kernel_arguments() const {
    const std::size_t local = inner.values.size();
    return arguments(inner, length, local);
  }
};

struct OwnTypes : Fixture {
  Module module = [&] {
    add_twin("paint", [](Launch& launch, int value, int* y, std::size_t n) {
      std::ranges::fill(launch.writes(y, launch.covered(n)), value);
    });
    add_twin("paint_window", [](Launch& launch, Window window, int value) {
      std::ranges::fill(launch.writes(window.first, launch.covered(window.count)), value);
    });
    add_twin("copy_window", [](Launch& launch, Window from, int* to) {
      std::ranges::copy(launch.reads(from.first, from.count), launch.writes(to, from.count).begin());
    });
    return context.compile(R"(
      struct Window { int* first; size_t count; };
      __global__ void paint(int value, int* y, size_t n) { if (threadIdx.x < n) y[threadIdx.x] = value; }
      __global__ void paint_window(Window y, int value) { if (threadIdx.x < y.count) y.first[threadIdx.x] = value; }
      __global__ void copy_window(Window x, int* y) { if (threadIdx.x < x.count) y[threadIdx.x] = x.first[threadIdx.x]; }
    )");
  }();
  Kernel paint = module.kernel("paint");
  Kernel paint_window = module.kernel("paint_window");
  Kernel copy_window = module.kernel("copy_window");
};

template <class Function, class... Given>
constexpr bool launches = requires(Stream stream, TypedKernel<Function> kernel, Given&... given) {
  stream.launch(kernel, elements(1), given...);
};

static_assert(launches<void(int, int*, std::size_t), int, Column>);
static_assert(launches<void(const int*, std::size_t), const Column>);
static_assert(!launches<void(int*, std::size_t), const Column>);
static_assert(!launches<void(float*, std::size_t), Column>);
static_assert(!launches<void(int*), Column>);
static_assert(launches<void(Window, int), Part, int>);
static_assert(!launches<void(int*, int), Part, int>);
static_assert(launches<void(int*, double, std::size_t), Nested>);
static_assert(!KernelArgument<std::vector<int>> && !KernelArgument<Use>);

}  // namespace

TEST_CASE_METHOD(OwnTypes, "A type becomes several arguments in every form of launch") {
  Column column{a.alloc_zeros<int>(32)};
  b.launch(paint, elements(32), 1, column);
  CHECK(all_are(c.download(column.values), 1));
  b.launch(paint, {.grid = 1, .block = 32}, 2, column);
  CHECK(all_are(c.download(column.values), 2));
  b.launch_builder(paint).elements(32).arg(3).arg(column).launch();
  CHECK(all_are(c.download(column.values), 3));
  b.launch(module.kernel<void(int, int*, std::size_t)>("paint"), elements(32), 4, column);
  CHECK(all_are(c.download(column.values), 4));
}

TEST_CASE_METHOD(OwnTypes, "Types nest, can be adapted from outside, and have their values copied") {
  Slice<int> x = a.alloc_zeros<int>(8);
  a.launch(kernels.fill, elements(8), Nested{{x}, {7000}});
  CHECK(all_are(a.download(x), 7));
  LaunchBuilder stored = a.launch_builder(kernels.fill);
  stored.elements(8).arg(Nested{{x}, {9000}});
  stored.launch();
  CHECK(all_are(a.download(x), 9));
}

TEST_CASE_METHOD(OwnTypes, "The arguments that a type becomes are checked like any others") {
  Column column{a.alloc_zeros<int>(32)};
  CHECK_REFUSED(a.launch(paint, elements(32), 1, std::as_const(column)), "parameter 2", "read-only");
  CHECK_REFUSED(a.launch(paint, elements(32), column), "takes 3", "given 2");
  CHECK_REFUSED(a.launch(kernels.fill, elements(8), Nested{{column.values}, {2500}}), "parameter 2", "2.5");
  column.values.reset();
  CHECK_REFUSED(a.launch(paint, elements(32), 1, column), "reset");
}

TEST_CASE_METHOD(OwnTypes, "A struct's declared use orders exactly what it names") {
  const bool by_builder = GENERATE(false, true);
  Slice<int> x = a.alloc_zeros<int>(64);
  a.synchronize();
  const auto paint_part = [&](const Stream& stream, const View<int>& part, int value) {
    const Part argument{part, UseKind::write};
    by_builder ? stream.launch_builder(paint_window).elements(32).arg(argument).arg(value).launch()
               : stream.launch(paint_window, elements(32), argument, value);
  };
  Gate gate(a, kernels);
  paint_part(a, x.slice(0, 32), 1);
  paint_part(b, x.slice(32), 2);
  b.synchronize();
  paint_part(c, x.slice(0, 32), 3);
  CHECK(gate.holds(c));
  gate.open();
  CHECK(all_are(a.download(x.slice(0, 32)), 3));
  CHECK(all_are(a.download(x.slice(32)), 2));
}

TEST_CASE_METHOD(OwnTypes, "One argument's declared read does not hide another's write") {
  Slice<int> x = a.upload({1, 2, 3, 4});
  Gate gate(a, kernels);
  a.launch(copy_window, elements(4), arguments(Window{x.data(), 2}, reads(x)), x.data() + 2);
  const Slice<int> seen = b.clone(x);
  CHECK(gate.holds(b));
  gate.open();
  CHECK(b.download(seen) == std::vector{1, 2, 1, 2});
}

TEST_CASE_METHOD(OwnTypes, "A stored builder keeps the memory of a declared use alive") {
  Slice<int> y = a.alloc_zeros<int>(32);
  LaunchBuilder stored = a.launch_builder(copy_window);
  stored.elements(32).arg(Part{a.alloc_filled<int>(32, 5), UseKind::read}).arg(y);
  const Slice<int> next_tenant = a.alloc_filled<int>(32, 6);
  stored.launch();
  CHECK(all_are(a.download(y), 5));
}

TEST_CASE_METHOD(OwnTypes, "Launching a type of the user's takes nothing from the heap") {
  skip_unless_heap_is_watched();
  b = c = {};  // so that no launch needs an event
  Column column{a.alloc_zeros<int>(32)};
  const Part part{column.values, UseKind::write};
  const auto launch_both = [&] {
    a.launch(paint, elements(32), 1, column);
    a.launch(paint_window, elements(32), part, 2);
  };
  for (int round = 0; round < 300; ++round) launch_both();
  a.synchronize();
  const std::size_t before = heap_allocations();
  launch_both();
  CHECK(heap_allocations() == before);
}
