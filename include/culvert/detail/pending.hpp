#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <culvert/detail/call.hpp>
#include <culvert/detail/export.hpp>

namespace culvert::detail {

class Completion;

/// Where work leaves its result for a Future.
template <class T>
using Outcome = std::optional<std::conditional_t<std::is_void_v<T>, bool, T>>;

/// All that a Future does without knowing its result.
class CULVERT_API Pending {
 public:
  Pending() = default;
  explicit Pending(std::shared_ptr<Completion> state) noexcept : state_(std::move(state)) {}
  Pending(const Pending&) = delete;
  Pending(Pending&&) noexcept = default;
  Pending& operator=(Pending other) noexcept {
    state_.swap(other.state_);
    return *this;
  }
  ~Pending();

  [[nodiscard]] bool valid() const noexcept { return state_ != nullptr; }
  [[nodiscard]] bool ready() const;
  void wait() const;
  /// Waits, and throws the work's error if it has one.
  void check() const;

  /// Has `resume` called once it is ready. False, with no call, if it is ready already.
  [[nodiscard]] bool call_when_ready(std::function<void()> resume) const;
  void forget_call() const noexcept;

  [[noreturn]] static void refuse_second_get();

 private:
  std::shared_ptr<Completion> state_;
};

/// The Completion of a coroutine, which `finish_coroutine` makes ready.
CULVERT_API std::shared_ptr<Completion> start_coroutine();
CULVERT_API void finish_coroutine(Completion& state, std::exception_ptr error) noexcept;

/// A callable of the user's for `Stream::on_host`.
class HostFunction {
 public:
  HostFunction() = default;
  HostFunction(const HostFunction&) = delete;
  HostFunction& operator=(const HostFunction&) = delete;
  virtual ~HostFunction() = default;

  virtual void run() = 0;
};

template <class Callable>
class HostFunctionOf final : public HostFunction {
 public:
  explicit HostFunctionOf(Callable callable) : callable_(std::move(callable)) {}
  void run() override { callable_(); }

 private:
  Callable callable_;
};

template <class Callable>
std::unique_ptr<HostFunction> host_function(Callable callable) {
  return std::make_unique<HostFunctionOf<Callable>>(std::move(callable));
}

}  // namespace culvert::detail
