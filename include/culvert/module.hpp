#pragma once

#include <iosfwd>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include <culvert/binary.hpp>
#include <culvert/detail/call.hpp>
#include <culvert/detail/export.hpp>
#include <culvert/detail/native.hpp>
#include <culvert/kernel.hpp>
#include <culvert/view.hpp>

namespace culvert {

namespace detail {
class ModuleState;
}

/// A Binary loaded on a device. Its Kernels, and Views of its variables, keep it alive.
class CULVERT_API Module {
  using Where = detail::Where;

 public:
  Module() = default;
  /// Made by `Context::load` and `Context::compile`.
  explicit Module(std::shared_ptr<detail::ModuleState> state, bool from_cache = false) noexcept
      : state_(std::move(state)), from_cache_(from_cache) {}

  /// The kernel called `name`, as `saxpy`, `ns::step` or `scale<float, 4>`. The first call for a name loads it, which
  /// waits for running kernels. Throws ArgumentError, listing the kernels that there are, or CompileError.
  [[nodiscard]] Kernel kernel(std::string_view name) const;

  /// The same, with its signature: ArgumentError if the kernel's own differs.
  template <class Function>
  [[nodiscard]] TypedKernel<Function> kernel(std::string_view name, Where where = Where::current()) const {
    return TypedKernel<Function>(kernel_with(name, TypedKernel<Function>::parameter_types(), {"kernel", where}));
  }

  /// A `__device__` or `__constant__` variable; for an array, `T` is its element. From then on, each of the module's
  /// kernels counts as using it. Throws ArgumentError for a wrong name or type.
  template <Element T>
  [[nodiscard]] View<T> global(std::string_view name, Where where = Where::current()) const {
    return View<T>::over(variable(name, type_of<std::remove_const_t<T>>(), {"global", where}));
  }

  /// The code that was loaded, with its log.
  [[nodiscard]] Binary binary() const;
  /// The device that it is loaded on.
  [[nodiscard]] Context context() const;
  /// The driver's handle.
  [[nodiscard]] CUmodule native() const;

  [[nodiscard]] detail::ModuleState& impl() const { return detail::pointee(state_, "Module"); }
  /// False when default-constructed or moved from.
  explicit operator bool() const noexcept { return state_ != nullptr; }
  bool operator==(const Module& other) const noexcept { return state_ == other.state_; }

 private:
  [[nodiscard]] Kernel kernel_with(std::string_view name, std::span<const Type* const> parameters,
                                   const detail::Call& call) const;
  [[nodiscard]] detail::Range variable(std::string_view name, const Type& element, const detail::Call& call) const;

  std::shared_ptr<detail::ModuleState> state_;
  bool from_cache_ = false;
};

CULVERT_API std::ostream& operator<<(std::ostream& out, const Module& module);

}  // namespace culvert
