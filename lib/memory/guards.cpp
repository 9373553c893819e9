#include "memory/guards.hpp"

#include <algorithm>

#include "support/checks.hpp"
#include "support/refuse.hpp"

namespace culvert::detail {

std::size_t Guards::margin() noexcept { return checks.guards && !exempt_ ? bytes : 0; }

// A kernel that runs past two arrays copies or adds one's guard to the other's. So no two guards are alike, and as
// floats or doubles all are of one size, so that neither vanishes in a sum.
Guards::Pattern Guards::pattern_at(std::uint64_t address) noexcept {
  Pattern pattern{};
  for (std::uint8_t& byte : pattern) {
    const std::uint64_t mixed = address * 0x9E3779B97F4A7C15;
    const auto noise = static_cast<std::uint8_t>((mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9 >> 56);
    byte = address++ % 4 == 3 ? 0x4B : 0x10 + noise % 0xE0;
  }
  return pattern;
}

void Guards::add(Interval memory, CUstream stream, Where where) {
  constexpr std::uint8_t poison = 0xFF;  // NaN in every floating type, and -1
  driver.MemsetD8Async(memory.begin, poison, memory.size(), stream);
  for (const std::uint64_t guard : {memory.begin - bytes, memory.end}) {
    driver.MemcpyHtoDAsync(guard, pattern_at(guard).data(), bytes, stream);
  }
  driver.StreamSynchronize(stream);
  const std::lock_guard lock(mutex_);
  all_.insert_or_assign(memory.begin, Guarded{memory, where});
}

void Guards::remove(std::uint64_t address) noexcept {
  const std::lock_guard lock(mutex_);
  all_.erase(address);
}

std::optional<std::string> Guards::inspect(const Guarded& guarded) {
  const Interval memory = guarded.memory;
  std::string damage;
  for (const std::uint64_t guard : {memory.begin - bytes, memory.end}) {
    const Pattern expected = pattern_at(guard);
    Pattern found{};
    driver.MemcpyDtoHAsync(found.data(), guard, bytes, stream_.handle());
    driver.StreamSynchronize(stream_.handle());
    if (found == expected) continue;
    driver.MemcpyHtoDAsync(guard, expected.data(), bytes, stream_.handle());
    driver.StreamSynchronize(stream_.handle());

    if (!damage.empty()) damage += " and ";
    if (guard == memory.end) {
      const auto last = std::mismatch(found.rbegin(), found.rend(), expected.rbegin()).first;
      damage += text(found.rend() - last, " bytes past the end");
    } else {
      damage += text(found.end() - std::ranges::mismatch(found, expected).in1, " bytes before the start");
    }
  }
  if (damage.empty()) return std::nullopt;
  return text(damage, " of the ", memory.size(), " bytes allocated at ", guarded.where.file_name(), ':',
              guarded.where.line());
}

std::optional<std::string> Guards::find_damage(std::uint64_t address) {
  const DriverScope scope(stream_.device());
  const std::lock_guard lock(mutex_);
  const auto found = all_.find(address);
  return found == all_.end() ? std::nullopt : inspect(found->second);
}

std::optional<std::string> Guards::find_damage() {
  const DriverScope scope(stream_.device());
  const std::lock_guard lock(mutex_);
  std::optional<std::string> list;
  for (const auto& [address, guarded] : all_) {
    if (const auto damage = inspect(guarded)) list = list ? *list + ", and " + *damage : *damage;
  }
  return list;
}

}  // namespace culvert::detail
