#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "launch/module_state.hpp"

namespace culvert::detail {

/// The modules that a device loaded last, so that loading one Binary again is free and waits for no kernel.
class ModuleCache {
 public:
  explicit ModuleCache(DeviceState& device) : device_(device) {}

  /// A Binary with variables is loaded afresh, since each Module has its own.
  [[nodiscard]] std::shared_ptr<ModuleState> load(const Binary& binary);
  void clear();

 private:
  static constexpr std::size_t capacity = 64;

  DeviceState& device_;
  std::mutex mutex_;
  std::list<std::shared_ptr<ModuleState>> recent_;  // the latest first
};

}  // namespace culvert::detail
