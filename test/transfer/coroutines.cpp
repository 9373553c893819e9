#include <atomic>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <stop_token>

#include <culvert/coroutine.hpp>

#include "transfer/data.hpp"

// GCC says this of coroutines' frames when a unity build includes the file.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

using namespace culvert;
using namespace culvert::test;

namespace {

Future<std::vector<int>> doubled(Stream stream, Kernel add, std::vector<int> values) {
  const Slice<int> x = co_await stream.upload_async(std::move(values));
  Slice<int> y = stream.clone(x);
  stream.launch(add, elements(x.size()), x, y, x.size());
  co_return co_await stream.download_async(y);
}

Future<int> last_of_doubled(Stream stream, Kernel add, std::size_t count) {
  std::vector<int> values = co_await doubled(stream, add, counting(count));
  co_return values.back();
}

/// Suspends until `stream` gets here, and then calls `then`.
template <class Then>
auto after(Stream stream, Then then) -> Future<decltype(then())> {
  co_await stream.completion();
  co_return then();
}

template <class T>
Future<T> awaiting(Future<T> future) {
  co_return co_await future;
}

template <class E>
Future<std::thread::id> thread_after(E&& executor, Future<> future) {
  co_await resume_on(executor, std::move(future));
  co_return std::this_thread::get_id();
}

class TaskList {
 public:
  void operator()(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  bool run_one() {
    std::unique_lock lock(mutex_);
    if (tasks_.empty()) return false;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    return true;
  }

 private:
  std::mutex mutex_;
  std::deque<std::function<void()>> tasks_;
};

/// A coroutine type of someone else's, which its owner destroys.
struct ForeignTask {
  struct promise_type {  // NOLINT(readability-identifier-naming)
    ForeignTask get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};

ForeignTask set_after(Future<>& future, std::atomic<bool>& flag) {
  co_await future;
  flag = true;
}

}  // namespace

TEST_CASE_METHOD(Fixture, "Coroutines await copies and each other") {
  Gate gate(a, kernels);
  Future<int> held_up = last_of_doubled(a, kernels.add, 8);
  Future<int> large = last_of_doubled(b, kernels.add, 400'000);
  CHECK(large.get() == 799'998);
  CHECK_FALSE(held_up.ready());
  gate.open();
  CHECK(held_up.get() == 14);
}

TEST_CASE_METHOD(Fixture, "Many coroutines are resumed, those of one stream in order") {
  std::vector<int> order;
  std::vector<Future<>> futures;
  Slice<int> x = a.alloc<int>(1);
  Gate gate(a, kernels);
  for (int index = 0; index < 200; ++index) {
    a.fill(x, index);
    futures.push_back(after(a, [&order, index] { order.push_back(index); }));
  }
  gate.open();
  for (Future<>& future : futures) future.get();
  CHECK(order == counting(200));
}

TEST_CASE_METHOD(Fixture, "Errors and cancellation pass through co_await") {
  CHECK_THROWS_AS(awaiting(after(a, []() -> int { throw std::domain_error("inner"); })).get(), std::domain_error);
  CHECK_THROWS_AS(awaiting(a.on_host([] { throw std::range_error("host"); })).get(), std::range_error);

  std::stop_source stop;
  const Gate gate(a, kernels);
  auto cancelled = awaiting(a.download_async(a.alloc<int>(4), stop.get_token()));
  stop.request_stop();
  CHECK_THROWS_AS(cancelled.get(), Cancelled);
}

TEST_CASE_METHOD(Fixture, "A resumed coroutine may call get, even on a coroutine that waits for it in turn") {
  Gate first(a, kernels);
  Gate second(b, kernels);
  Gate third(c, kernels);
  Future<int> innermost = after(c, [] { return 1; });
  Future<int> middle = after(a, [&] {
    second.open();
    return innermost.get() + a.on_host([] { return 10; }).get();
  });
  Future<int> outer = after(b, [&] {
    third.open();
    return middle.get() + 100;
  });
  first.open();
  CHECK(outer.get() == 111);
}

TEST_CASE_METHOD(Fixture, "A coroutine goes on on the executor that it names") {
  TaskList tasks;
  Gate gate(a, kernels);
  Future<> done = a.completion();
  if (GENERATE(false, true)) {
    gate.open();
    done.wait();
  }
  Future<std::thread::id> thread = thread_after(tasks, std::move(done));
  gate.open();
  a.synchronize();
  CHECK_FALSE(thread.ready());
  CHECK(eventually([&] { return tasks.run_one() || thread.ready(); }));
  CHECK(thread.get() == std::this_thread::get_id());

  Gate again(a, kernels);
  auto full = [](const std::function<void()>& /*task*/) { throw std::length_error("full"); };
  thread = thread_after(full, a.completion());
  again.open();
  CHECK_THROWS_AS(thread.get(), std::length_error);
}

TEST_CASE_METHOD(Fixture, "A coroutine runs on when its Future is dropped, and not when it is destroyed") {
  std::atomic<bool> detached_ran = false;
  std::atomic<bool> destroyed_ran = false;
  Gate gate(a, kernels);
  Future<> done = a.completion();
  set_after(done, destroyed_ran).handle.destroy();
  after(a, [&] { detached_ran = true; });
  gate.open();
  after(a, [] {}).get();
  CHECK(eventually([&] { return detached_ran.load(); }));
  CHECK_FALSE(destroyed_ran);
}

TEST_CASE_METHOD(Fixture, "The thread that polls makes no call when nothing is pending") {
  skip_unless_model();
  Gate gate(a, kernels);
  Future<> resumed = after(a, [] {});
  gate.open();
  resumed.get();
  context.synchronize();
  the_model().take_calls();
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  CHECK(the_model().take_calls().empty());
}
