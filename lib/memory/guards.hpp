#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "device/native_stream.hpp"
#include "ordering/history.hpp"

namespace culvert::detail {

/// The guard bytes round one device's allocations, under CULVERT_CHECK.
class Guards {
 public:
  /// On each side. It keeps the alignment that textures need.
  static constexpr std::size_t bytes = 512;

  /// While one lives, this thread's allocations get no guards.
  class Exemption {
   public:
    Exemption() noexcept { exempt_ = true; }
    Exemption(const Exemption&) = delete;
    Exemption& operator=(const Exemption&) = delete;
    ~Exemption() { exempt_ = false; }
  };
  /// What this thread's next allocation needs on each side.
  [[nodiscard]] static std::size_t margin() noexcept;

  explicit Guards(DeviceState& device) : stream_(device, NativeStream::New{}) {}

  /// Poisons `memory` and writes its guards, on the stream that allocates it. Blocks. Needs a DriverScope.
  void add(Interval memory, CUstream stream, Where where);
  void remove(std::uint64_t address) noexcept;

  /// Says how the guards of the allocation at `address` were damaged, if they were, and mends them. Blocks.
  [[nodiscard]] std::optional<std::string> find_damage(std::uint64_t address);
  /// The same for all allocations.
  [[nodiscard]] std::optional<std::string> find_damage();

 private:
  using Pattern = std::array<std::uint8_t, bytes>;

  struct Guarded {
    Interval memory;
    Where where;
  };

  static Pattern pattern_at(std::uint64_t address) noexcept;
  std::optional<std::string> inspect(const Guarded& guarded);

  static inline constinit thread_local bool exempt_ = false;

  NativeStream stream_;
  std::mutex mutex_;  // held while guards are read, so that their memory is not freed meanwhile
  std::map<std::uint64_t, Guarded> all_;
};

}  // namespace culvert::detail
