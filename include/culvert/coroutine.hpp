#pragma once

// For coroutines that await or return a Future. It is not part of culvert.hpp.
//
// After `co_await future`, a coroutine goes on on the thread that polls for Futures; after awaiting another coroutine,
// on the thread where that one ended. `resume_on` picks another.

#include <concepts>
#include <coroutine>
#include <exception>
#include <functional>
#include <utility>

#include <culvert/future.hpp>

namespace culvert {

/// Takes a task and sees that it is run once, on any thread.
template <class E>
concept Executor = std::invocable<E&, std::function<void()>>;

namespace detail {

template <class T, class E>
class ResumeOn {
 public:
  ResumeOn(E executor, Future<T> future) : executor_(std::forward<E>(executor)), future_(std::move(future)) {}

  [[nodiscard]] bool await_ready() const noexcept { return false; }
  void await_suspend(std::coroutine_handle<> coroutine) {
    if (!future_.impl().call_when_ready([this, coroutine] { hand_over_or_fail(coroutine); })) hand_over(coroutine);
  }
  T await_resume() {
    if (refusal_) std::rethrow_exception(refusal_);
    return future_.get();
  }

 private:
  void hand_over(std::coroutine_handle<> coroutine) {
    // The coroutine may go on, and destroy this awaiter, before the executor returns.
    E executor = std::forward<E>(executor_);
    executor(std::function<void()>([coroutine] { coroutine.resume(); }));
  }

  void hand_over_or_fail(std::coroutine_handle<> coroutine) {
    try {
      return hand_over(coroutine);
    } catch (...) {
      refusal_ = std::current_exception();
    }
    coroutine.resume();
  }

  E executor_;
  Future<T> future_;
  std::exception_ptr refusal_;
};

}  // namespace detail

/// `co_await resume_on(executor, future)` is `co_await future`, but the coroutine always goes on as a task of
/// `executor`. An lvalue executor is borrowed. What the executor throws comes out of the `co_await`.
template <Executor E, class T>
[[nodiscard]] detail::ResumeOn<T, E> resume_on(E&& executor, Future<T> future) {
  return {std::forward<E>(executor), std::move(future)};
}

}  // namespace culvert
