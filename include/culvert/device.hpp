#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

#include <culvert/detail/export.hpp>

namespace culvert {

/// One GPU. Asking about it makes no context on it.
class CULVERT_API Device {
 public:
  /// Throws Unsupported where there is no driver, and ArgumentError where there is no such device.
  explicit Device(int ordinal);

  /// Its number among the devices that this process can see.
  [[nodiscard]] int ordinal() const noexcept { return ordinal_; }
  /// As the driver gives it.
  [[nodiscard]] std::string name() const;
  /// Its total memory, in bytes.
  [[nodiscard]] std::size_t memory() const;
  /// As `sm_90`.
  [[nodiscard]] std::string architecture() const;
  /// As 90 for `sm_90`.
  [[nodiscard]] int compute_capability() const;
  /// How many it has.
  [[nodiscard]] int multiprocessors() const;
  /// Any `CU_DEVICE_ATTRIBUTE_*` of cuda.h. Throws DriverError for one that the driver does not know.
  [[nodiscard]] int attribute(int attribute) const;

  bool operator==(const Device&) const = default;

 private:
  int ordinal_;
  int handle_ = 0;
};

/// The GPUs of this process: none where there is no working driver. `Context` then throws the reason.
CULVERT_API std::vector<Device> devices();

CULVERT_API std::ostream& operator<<(std::ostream& out, const Device& device);

}  // namespace culvert
