#pragma once

#include <concepts>
#include <span>
#include <type_traits>
#include <utility>

#include <culvert/slice.hpp>

namespace culvert {

/// A Slice or a View.
template <class R>
concept DeviceRange = std::derived_from<std::remove_cvref_t<R>, detail::Range> &&
                      requires { typename std::remove_cvref_t<R>::element_type; };

/// A contiguous range in the host's memory: a vector, an array, a span, a string.
template <class R>
concept HostRange = !DeviceRange<R> && requires(R& range) {
  std::size(range);
  requires Element<std::remove_pointer_t<decltype(std::data(range))>>;
};

/// A range's element; const if the range is read-only.
template <class R>
using ElementOf = std::remove_pointer_t<decltype(std::data(std::declval<R&>()))>;

/// A range's element, without const.
template <class R>
using ValueOf = std::remove_const_t<ElementOf<R>>;

/// A Slice or a View that is not read-only.
template <class R>
concept WritableDeviceRange = DeviceRange<R> && !std::is_const_v<ElementOf<R>>;

/// `Target` can be written, and has the elements of `Source`.
template <class Source, class Target>
concept CopyableTo = std::same_as<ValueOf<Source>, ElementOf<Target>>;

/// The two ends of a copy, of which at least one is a Slice or a View.
template <class Source, class Target>
concept CopyEnds = (DeviceRange<Source> || DeviceRange<Target>) && CopyableTo<Source, Target>;

}  // namespace culvert
