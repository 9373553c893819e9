#pragma once

#include <type_traits>
#include <utility>

namespace culvert::detail {

template <class Signature>
class FunctionRef;

/// A callable that is borrowed for one call. Unlike std::function, it never allocates.
template <class Result, class... Parameters>
class FunctionRef<Result(Parameters...)> {
 public:
  template <class Callable>
    requires(!std::is_same_v<std::remove_cvref_t<Callable>, FunctionRef> &&
             std::is_invocable_r_v<Result, Callable&, Parameters...>)
  FunctionRef(Callable&& callable) noexcept  // NOLINT(bugprone-forwarding-reference-overload): constrained
      : callable_(const_cast<void*>(reinterpret_cast<const void*>(&callable))),
        call_([](void* target, Parameters... arguments) -> Result {
          auto& function = *reinterpret_cast<std::remove_reference_t<Callable>*>(target);
          return static_cast<Result>(function(std::forward<Parameters>(arguments)...));
        }) {}

  Result operator()(Parameters... arguments) const { return call_(callable_, std::forward<Parameters>(arguments)...); }

 private:
  void* callable_;
  Result (*call_)(void*, Parameters...);
};

}  // namespace culvert::detail
