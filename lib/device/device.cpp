#include <culvert/device.hpp>

#include <array>
#include <bit>
#include <ostream>

#include <culvert/error.hpp>

#include "driver/driver.hpp"
#include "support/text.hpp"

namespace culvert {

using detail::driver;

namespace {

int device_count() {
  detail::load_driver();
  int count = 0;
  driver.DeviceGetCount(&count);
  return count;
}

}  // namespace

Device::Device(int ordinal) : ordinal_(ordinal) {
  const int count = device_count();
  if (count == 0)
    detail::fail<Unsupported>("the CUDA driver finds no device. Check nvidia-smi and CUDA_VISIBLE_DEVICES");
  if (ordinal < 0 || ordinal >= count) {
    detail::fail<ArgumentError>("there is no device ", ordinal, ": this process sees ", count,
                                ", numbered from 0. Check CUDA_VISIBLE_DEVICES");
  }
  driver.DeviceGet(&handle_, ordinal);
}

std::string Device::name() const {
  std::array<char, 256> name{};
  driver.DeviceGetName(name.data(), static_cast<int>(name.size()) - 1, handle_);
  return name.data();
}

std::size_t Device::memory() const {
  std::size_t bytes = 0;
  driver.DeviceTotalMem(&bytes, handle_);
  return bytes;
}

std::string Device::architecture() const { return detail::text("sm_", compute_capability()); }

int Device::compute_capability() const {
  return 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

int Device::multiprocessors() const { return attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT); }

int Device::attribute(int attribute) const {
  // A newer driver may know more than our cuda.h names, but the enumeration can hold only so much.
  if (static_cast<unsigned>(attribute) >= std::bit_ceil(unsigned{CU_DEVICE_ATTRIBUTE_MAX} + 1)) {
    driver.DeviceGetAttribute.check(CUDA_ERROR_INVALID_VALUE);
  }
  int value = 0;
  driver.DeviceGetAttribute(&value, static_cast<CUdevice_attribute>(attribute), handle_);
  return value;
}

std::vector<Device> devices() {
  try {
    detail::load_driver();
  } catch (const Error&) {
    return {};
  }
  const int count = device_count();
  std::vector<Device> found;
  found.reserve(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) found.emplace_back(ordinal);
  return found;
}

std::ostream& operator<<(std::ostream& out, const Device& device) {
  return out << detail::text("Device(", device.ordinal(), ", ", device.name(), ", ", device.architecture(), ", ",
                             device.memory() >> 20, " MiB)");
}

}  // namespace culvert
