#include "devices.hpp"

#include <culvert/error.hpp>

#include "driver/driver.hpp"

namespace culvert::command {

FoundDevices find_devices() {
  FoundDevices found;
  try {
    detail::load_driver();
    found.devices = devices();
    found.driver_version = detail::driver.version;
  } catch (const Error& error) {
    found.problem = error.what();
  }
  return found;
}

}  // namespace culvert::command
