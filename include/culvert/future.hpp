#pragma once

#include <concepts>
#include <exception>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include <culvert/detail/pending.hpp>

namespace culvert {

namespace detail {
template <class T>
class Promise;
}

/// The result of work that is under way. It is move-only. Dropping it does not stop the work, and blocks only where
/// the work has borrowed a host range. It can be awaited, and a coroutine can return it: see coroutine.hpp.
template <class T = void>
class Future {
 public:
  using promise_type = detail::Promise<T>;

  Future() = default;
  /// Made by the verbs of Stream, and by coroutines.
  explicit Future(detail::Pending pending, std::shared_ptr<detail::Outcome<T>> outcome = {}) noexcept
      : pending_(std::move(pending)), outcome_(std::move(outcome)) {}

  /// False when default-constructed or moved from. The other members then throw ArgumentError.
  [[nodiscard]] bool valid() const noexcept { return pending_.valid(); }
  /// Whether the work has ended, with a result or with an error. Does not block.
  [[nodiscard]] bool ready() const { return pending_.ready(); }
  /// Blocks until it is ready. The work's error is left for `get`.
  void wait() const { pending_.wait(); }

  /// Blocks until it is ready, and then throws the work's error or gives its result, which can be taken once.
  T get() {
    pending_.check();
    if constexpr (!std::is_void_v<T>) {
      const auto outcome = std::move(outcome_);
      if (!outcome || !*outcome) detail::Pending::refuse_second_get();
      return std::move(**outcome);
    }
  }

#ifdef __cpp_impl_coroutine
  /// Suspends until it is ready, and then does as `get`.
  auto operator co_await() noexcept { return Awaiter(*this); }
#endif

  [[nodiscard]] const detail::Pending& impl() const noexcept { return pending_; }

 private:
  // The handle is a template parameter, so that this header can do without <coroutine>.
  class Awaiter {
   public:
    explicit Awaiter(Future& future) noexcept : future_(future) {}
    Awaiter(const Awaiter&) = default;
    Awaiter& operator=(const Awaiter&) = delete;
    ~Awaiter() {
      if (suspended_) future_.pending_.forget_call();  // the coroutine is being destroyed
    }

    [[nodiscard]] bool await_ready() const { return future_.ready(); }
    template <class Handle>
    bool await_suspend(Handle coroutine) {
      suspended_ = true;
      return future_.pending_.call_when_ready([coroutine] { coroutine.resume(); });
    }
    T await_resume() {
      suspended_ = false;
      return future_.get();
    }

   private:
    Future& future_;
    bool suspended_ = false;
  };

  detail::Pending pending_;
  std::shared_ptr<detail::Outcome<T>> outcome_;
};

/// `std::stop_token`, or anything else that can be asked the same from any thread.
template <class Token>
concept StopToken = std::copy_constructible<Token> && requires(const Token& token) {
  { token.stop_possible() } -> std::convertible_to<bool>;
  { token.stop_requested() } -> std::convertible_to<bool>;
};

namespace detail {

/// The token of work that cannot be stopped.
struct NoStop {
  static constexpr bool stop_possible() noexcept { return false; }
  static constexpr bool stop_requested() noexcept { return false; }
};

/// Says whether a stop has been requested. Empty where none can be.
using StopCheck = std::function<bool()>;

template <StopToken Token>
StopCheck stop_check(Token token) {
  if (!token.stop_possible()) return {};
  return [token = std::move(token)] { return token.stop_requested(); };
}

template <class T>
struct Returning {
  template <std::convertible_to<T> Value = T>
  void return_value(Value&& value) {
    outcome->emplace(std::forward<Value>(value));
  }
  std::shared_ptr<Outcome<T>> outcome = std::make_shared<Outcome<T>>();
};

template <>
struct Returning<void> {
  void return_void() noexcept {}
  std::shared_ptr<Outcome<void>> outcome;
};

/// A coroutine that returns a Future starts at once, and runs to its end whether or not the Future is kept.
template <class T>
class Promise : public Returning<T> {
  struct Start {
    [[nodiscard]] bool await_ready() const noexcept { return true; }
    void await_suspend(auto /*coroutine*/) const noexcept {}
    void await_resume() const noexcept {}
  };

  // The frame goes first, so that its parameters have been dropped by the time the Future is ready.
  struct End {
    [[nodiscard]] bool await_ready() const noexcept { return false; }
    void await_suspend(auto coroutine) const noexcept {
      const std::shared_ptr<Completion> state = std::move(coroutine.promise().state_);
      std::exception_ptr error = std::move(coroutine.promise().error_);
      coroutine.destroy();
      finish_coroutine(*state, std::move(error));
    }
    void await_resume() const noexcept {}
  };

 public:
  Future<T> get_return_object() { return Future<T>(Pending(state_), this->outcome); }
  Start initial_suspend() noexcept { return {}; }
  End final_suspend() noexcept { return {}; }
  void unhandled_exception() noexcept { error_ = std::current_exception(); }

 private:
  std::shared_ptr<Completion> state_ = start_coroutine();
  std::exception_ptr error_;
};

}  // namespace detail

}  // namespace culvert
