#pragma once

// What host functions have thrown with no Future left to report it. The stream's user hears of it at the next wait.

#include <exception>
#include <optional>

#include "device/native_stream.hpp"

namespace culvert::detail {

/// Names a stream without keeping it, or else all the streams of a device.
struct Audience {
  static Audience of(const NativeStream& stream) noexcept { return {&stream.device(), stream.id()}; }

  const DeviceState* device = nullptr;
  std::optional<unsigned long long> stream{};

  bool operator==(const Audience&) const = default;
};

/// Keeps `error` for `audience`, unless an earlier one is still waiting there. It calls no driver.
void post_host_error(const Audience& audience, std::exception_ptr error) noexcept;

/// Throws, once, the oldest error that `listener` should hear of.
void rethrow_host_error(const Audience& listener);

}  // namespace culvert::detail
