#pragma once

#include <string>
#include <vector>

#include <culvert/device.hpp>

namespace culvert::command {

struct FoundDevices {
  int driver_version = 0;
  std::vector<Device> devices;
  std::string problem;  ///< Why there is no driver or device, and the remedy.
};

FoundDevices find_devices();

}  // namespace culvert::command
