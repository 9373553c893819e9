// What nccl.hpp stands on, with the driver in NCCL's place, so that it runs on the model too.

#include <chrono>
#include <cstdio>
#include <future>
#include <latch>
#include <thread>

#include <culvert/detail/resource.hpp>

#include "support/harness.hpp"

using namespace culvert;
using namespace culvert::test;
using namespace std::chrono_literals;

namespace {

struct Library : Fixture {
  void copy_on(const Stream& stream, const View<int>& source, const View<int>& target) {
    const std::array<detail::Touch, 3> touches{
        {{&source, UseKind::read}, {&target, UseKind::write}, {&resource, UseKind::unordered}}};
    const auto body = [&](CUstream on) {
      CHECK(current_context() == context.native());
      raw().MemcpyDtoDAsync(target.address(), source.address(), source.size_bytes(), on);
    };
    detail::call_library(stream.impl(), context.impl(), touches, body, {"copy_on"});
  }

  bool ends_within(std::chrono::milliseconds time) { return ended.wait_for(time) == std::future_status::ready; }

  std::shared_ptr<std::promise<void>> ending = std::make_shared<std::promise<void>>();
  std::future<void> ended = ending->get_future();
  detail::Range resource = detail::hold_resource(context.impl(), [promise = ending] { promise->set_value(); });
  Slice<int> x = a.alloc_zeros<int>(8);
  Slice<int> y = a.alloc_zeros<int>(8);
};

}  // namespace

TEST_CASE_METHOD(Library, "A library's call is ordered by its memory, and its resource outlasts it") {
  Gate gate(a, kernels);
  a.fill(x, 4);
  copy_on(b, x, y);
  resource = {};
  CHECK(gate.holds(b));
  CHECK(!ends_within(20ms));
  gate.open();
  CHECK(all_are(c.download(y), 4));
  CHECK(ends_within(10s));
}

TEST_CASE_METHOD(Library, "A library's call on another device's stream is refused") {
  skip_unless_devices(2);
  CHECK_REFUSED(copy_on(Context(1).new_stream(), x, y), "stream is on device 1", "device 0");
}

TEST_CASE_METHOD(Library, "Parts and messages may overlap only as NCCL allows") {
  const detail::Call call{"gather"};
  CHECK_NOTHROW(detail::check_parts(x.slice(4, 6), x, 4, 2, sizeof(int), call));
  CHECK_REFUSED(detail::check_parts(x.slice(4, 6), x, 4, 1, sizeof(int), call), "overlap", "element 2");
  CHECK_REFUSED(detail::check_parts(y.slice(4, 6), x, 3, 1, sizeof(int), call), "3 ranks with 2", "has 8");

  const View<int> inner = x.slice(2, 3);
  const View<int> last = x.slice(7);
  const auto check = [&](std::initializer_list<detail::Touch> touches) {
    detail::refuse_overlapping_writes(touches, call);
  };
  CHECK_NOTHROW(check({{&x, UseKind::read}, {&inner, UseKind::read}, {&y, UseKind::write}}));
  CHECK_REFUSED(check({{&last, UseKind::write}, {&inner, UseKind::read}, {&x, UseKind::read}}), "overlap");
}

TEST_CASE("With one stream, external work is waited for by a stream that comes later") {
  const Context context;
  const Kernels kernels(context);
  const Stream only = context.new_stream();
  Slice<int> x = only.alloc_zeros<int>(8);
  Gate gate(only, kernels);
  only.external({writes(x)}, [&](CUstream on) { raw().MemsetD32Async(x.address(), 6, 8, on); });
  const Stream later = context.new_stream();
  const Slice<int> seen = later.clone(x);
  CHECK(gate.holds(later));
  gate.open();
  CHECK(all_are(later.download(seen), 6));
}

TEST_CASE_METHOD(Library, "A library's call is captured, and the Graph holds its resource") {
  Graph graph = a.capture([&] {
    a.launch(kernels.add, elements(8), y, x, 8);
    copy_on(a, x, y);
  });
  resource = {};
  context.trim();
  CHECK(!ends_within(20ms));
  a.fill(y, 1);
  for (int round = 0; round < 3; ++round) b.launch(graph);
  CHECK(all_are(c.download(y), 4));
  graph = {};
  CHECK(ends_within(10s));
}

TEST_CASE_METHOD(Library, "A library's call on another stream joins the recording that it depends on") {
  const Graph graph = a.capture([&] {
    a.fill(x, 7);
    copy_on(b, x, y);
  });
  a.launch(graph);
  CHECK(all_are(c.download(y), 7));
}

TEST_CASE_METHOD(Library, "A library's call keeps its place in a batch") {
  a.fill(y, 1);
  for (int round = 0; round < 4; ++round) {
    a.batch([&] {
      a.launch(kernels.add, elements(8), y, x, 8);
      copy_on(a, x, y);
    });
  }
  CHECK(all_are(c.download(y), 8));
}

TEST_CASE("Exit waits for resources that wait for each other, as communicators of two ranks do") {
  skip_unless_devices();
  if (!in_child()) {
    const ChildResult child = run_child();
    CHECK(child.status == 0);
    CHECK_THAT(child.output, Catch::Matchers::ContainsSubstring("<ended><ended>"));
    return;
  }
  const auto both_begun = std::make_shared<std::latch>(2);
  const auto end = [both_begun] {
    both_begun->arrive_and_wait();
    std::this_thread::sleep_for(100ms);
    std::fputs("<ended>", stderr);
  };
  const Context context;
  detail::await_resources_at_exit();
  static const std::array resources{detail::hold_resource(context.impl(), end),
                                    detail::hold_resource(context.impl(), end)};
  CHECK(resources[0] != resources[1]);
}
