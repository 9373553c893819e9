#include "support/recent_launches.hpp"

#include <mutex>
#include <unordered_set>

#include "support/process.hpp"
#include "support/refuse.hpp"

namespace culvert::detail {

const char* RecentLaunches::lasting(std::string_view name) {
  struct Names {
    std::mutex mutex;
    std::unordered_set<std::string> all;
  };
  auto& names = immortal<Names>();
  const std::lock_guard lock(names.mutex);
  return names.all.emplace(name).first->c_str();
}

std::string RecentLaunches::lines() const {
  std::string list;
  const std::size_t last = last_;
  for (std::size_t age = 0; age < capacity; ++age) {
    const Entry& entry = entries_[(last + capacity - age) % capacity];
    if (const char* name = entry.name) list += text("\n  ", name, At{entry.where});
  }
  return list;
}

}  // namespace culvert::detail
