#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <culvert/detail/call.hpp>
#include <culvert/detail/export.hpp>

namespace culvert {

namespace detail {

[[noreturn]] CULVERT_API void refuse_negative_count(std::int64_t count, Where where);

/// An integer, or a constant of a plain `enum`.
template <class T>
concept Whole = std::integral<T> || (std::is_enum_v<T> && std::convertible_to<T, std::int64_t>);

}  // namespace detail

/// A size, made from any integer without narrowing. A negative one throws ArgumentError.
class Count {
 public:
  constexpr Count() = default;
  /// `value` keeps its meaning, whatever its type.
  template <detail::Whole Integer>
  constexpr Count(Integer value, detail::Where where = detail::Where::current())
      : value_(static_cast<std::uint64_t>(value)) {
    if constexpr (std::signed_integral<decltype(+value)>) {
      const auto number = static_cast<std::int64_t>(value_);
      if (number < 0) detail::refuse_negative_count(number, where);
    }
  }
  /// The size.
  constexpr operator std::uint64_t() const noexcept { return value_; }

 private:
  std::uint64_t value_ = 0;
};

}  // namespace culvert
