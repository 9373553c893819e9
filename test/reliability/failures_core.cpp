// Streams, memory, modules and textures, with each driver call and each allocation failing in turn.

#include <array>
#include <atomic>
#include <cstdlib>

#include "reliability/failures.hpp"

using namespace culvert;
using namespace culvert::test;

TEST_CASE_METHOD(Failing, "Forks, joins and events survive every failure") {
  survives_every_failure([&] {
    Slice<int> x = a.alloc_filled<int>(n, 1);
    const Stream branch = a.fork({.priority = -1});
    add(branch, x, x);
    b.wait(branch.record_event());
    a.join(branch);
    return a.read(x) == 2;
  });
}

TEST_CASE_METHOD(Failing, "Every kind of memory survives every failure") {
  survives_every_failure([&] {
    const Pool pool = context.new_pool({.max_bytes = n * sizeof(int)});
    const Slice<int> pooled = a.alloc<int>(n, {.pool = pool});
    Slice<int> plain = a.alloc<int>(n, {.kind = MemoryKind::plain});
    b.fill(a.alloc<int>(n, {.kind = MemoryKind::managed}), 1);
    b.fill(plain, 3);
    return a.read(plain) == 3;
  });
}

TEST_CASE_METHOD(Failing, "The block cache, statistics and trim survive every failure") {
  survives_every_failure([&] {
    for (int round = 0; round < 2; ++round) b.fill(a.alloc<int>(n), round);
    const bool is_cached = context.memory_stats().cached > 0;
    context.trim();
    return is_cached;
  });
}

TEST_CASE_METHOD(Failing, "Memory that many streams use, in parts, survives every failure") {
  skip_unless_model();
  const std::array streams{b, c, context.new_stream(), context.new_stream()};
  survives_every_failure([&] {
    Slice<int> x = a.alloc<int>(streams.size(), {.kind = MemoryKind::plain});
    for (std::size_t index = 0; index < streams.size(); ++index) streams[index].fill(x.subspan(index, 1), 5);
    const Slice<int> seen = a.clone(x);
    x.reset();
    return all_are(a.download(seen), 5);
  });
}

TEST_CASE_METHOD(Failing, "Borrowing, adopting, releasing and external work survive every failure") {
  skip_unless_model();
  std::optional<RawContext> current(std::in_place);
  const RawStream foreign;
  current.reset();
  int adopted = 0;
  std::atomic<int> deleted = 0;
  survives_every_failure([&] {
    const Stream stream = context.borrow_stream(foreign);
    Slice<int> owner = a.alloc<int>(n);
    Slice<int> x = stream.adopt(owner.data(), n, [&](int* /*pointer*/) { ++deleted; });
    ++adopted;
    stream.external({writes(x)}, [&](CUstream handle) { raw().MemsetD32Async(x.address(), 7, n, handle); });
    return b.read(b.borrow(x.data(), n)) == 7;
  });
  CHECK(deleted == adopted);
}

TEST_CASE_METHOD(Failing, "Released memory has one owner whatever fails") {
  skip_unless_model();
  int* unowned = nullptr;
  const auto take_back = [&] {
    if (unowned == nullptr) return;
    const Slice<int> again = a.adopt(unowned, n);
    unowned = nullptr;
  };
  clean_up = take_back;
  survives_every_failure([&] {
    Slice<int> x = a.alloc<int>(n, {.kind = MemoryKind::plain});
    b.fill(x, 1);
    unowned = x.release();
    take_back();
    return !x.valid();
  });
}

TEST_CASE_METHOD(Failing, "Modules, variables and launches survive every failure") {
  skip_unless_model();
  const Binary binary = compile("__device__ int value; __global__ void set(int* y, int v) { *y = v + value; }",
                                {.architecture = context.device().architecture()});
  survives_every_failure([&] {
    const Module module = context.load(binary);
    const auto kernel = module.kernel<void(int*, int)>("set");
    const View<int> value = module.global<int>("value");
    Slice<int> y = a.alloc<int>(1);
    a.fill(value, 9);
    b.launch_builder(kernel).grid_stride(1).shared_bytes(64 << 10).arg(y.data()).arg(1L).launch();
    return b.read(value) == 9;
  });
}

TEST_CASE_METHOD(Failing, "Peer access survives every failure") {
  skip_unless_model();
  const Stream far = Context(1).new_stream();
  survives_every_failure([&] {
    Slice<int> x = far.alloc_filled<int>(n, 1);
    add(a, x, x);
    return a.read(a.clone(x)) == 2;
  });
}

TEST_CASE_METHOD(Failing, "Arrays, textures and surfaces survive every failure") {
  survives_every_failure([&] {
    const Slice<int> texels = a.alloc_filled<int>(n, 6);
    const Array<int> array = a.alloc_array<int>({4, 4});
    const Texture<int> texture(array);
    const Surface<int> surface(array);
    b.copy(texels, array);
    return all_are(a.download(array), 6);
  });
}

TEST_CASE("Starting the driver and a device survives every failure") {
  skip_unless_model();
  if (passes_in_child({{"FAILING", "driver"}}) && passes_in_child({{"FAILING", "new"}})) return;
  const bool of_driver = std::getenv("FAILING") == std::string("driver");
  if (!of_driver) skip_unless_heap_is_watched();
  // What has started stays so, and is not tried again, so it goes in stages.
  const auto starts_despite = [&](std::size_t nth, const auto& start) {
    of_driver ? the_model().fail_call(nth, CUDA_ERROR_UNKNOWN) : fail_allocation(nth);
    try {
      start();
    } catch (const DriverError&) {     // NOLINT(bugprone-empty-catch): it is tried again
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    }
    return !(of_driver ? the_model().stop_failing() : stop_failing_allocations());
  };
  const std::array<std::function<void()>, 3> stages{[] { static_cast<void>(Device(0)); },
                                                    [] { static_cast<void>(Context()); },
                                                    [] { static_cast<void>(Context().new_stream()); }};
  for (const auto& stage : stages) {
    std::size_t nth = 1;
    while (!starts_despite(nth, stage)) ++nth;
    CHECK(nth > 1);
  }
  const Stream stream = Context().new_stream();
  CHECK(stream.fork().read(stream.alloc_filled<int>(1, 5)) == 5);
  CHECK(current_context() == nullptr);
}
