#pragma once

#include <cstdint>

#include <culvert/concepts.hpp>

namespace culvert {

/// How an operation touches memory.
enum class UseKind : std::uint8_t { read, write, unordered };

/// Memory that an operation touches, made by `reads`, `writes` or `unordered`. It keeps the memory alive.
struct Use {
  detail::Range range;            ///< The bytes.
  UseKind kind = UseKind::write;  ///< What is done to them.
};

/// An unordered Use that can also stand as a kernel's argument.
template <class T>
struct Unordered : Use {};

/// Declares a read that Culvert cannot see, or that it would take for a write.
template <DeviceRange R>
[[nodiscard]] Use reads(const R& range) {
  return {range, UseKind::read};
}

/// Declares a write that Culvert cannot see.
template <WritableDeviceRange R>
[[nodiscard]] Use writes(R&& range) {
  return {range, UseKind::write};
}

/// Keeps memory alive for an operation without ordering it across streams: for atomics and flags.
/// The operation still comes after the memory's allocation and first contents.
template <DeviceRange R>
[[nodiscard]] Unordered<ElementOf<R>> unordered(R&& range) {
  return {{range, UseKind::unordered}};
}

}  // namespace culvert
