#include "launch/module_cache.hpp"

#include <algorithm>

#include "jit/jit.hpp"

namespace culvert::detail {

std::shared_ptr<ModuleState> ModuleCache::load(const Binary& binary) {
  if (!binary.variables().empty() || needs_listing(binary)) return std::make_shared<ModuleState>(device_, binary);

  std::unique_lock lock(mutex_);
  const auto known = std::ranges::find_if(
      recent_, [&](const auto& module) { return module->code().binary().data() == binary.data(); });
  if (known != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, known);
    return recent_.front();
  }
  lock.unlock();
  auto module = std::make_shared<ModuleState>(device_, binary);
  lock.lock();
  recent_.push_front(module);
  if (recent_.size() > capacity) recent_.pop_back();
  return module;
}

void ModuleCache::clear() {
  const std::lock_guard lock(mutex_);
  recent_.clear();
}

}  // namespace culvert::detail
