#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "graph/executable.hpp"

namespace culvert::detail {

/// One stream's Executables, by structure. It is bounded, and not thread-safe. Needs a ContextScope.
class ExecutableCache {
 public:
  explicit ExecutableCache(DeviceState& device) : device_(device) {}

  struct Found {
    Executable* executable = nullptr;  ///< Valid until the next call.
    bool is_new = false;
    std::size_t patched = 0;
  };

  /// An Executable that runs `program`, which has no foreign work.
  [[nodiscard]] Found find_or_build(const Program& program);
  /// The same, or none where a graph is not likely to repay its building.
  [[nodiscard]] Found find_if_worthwhile(const Program& program);

  void clear() noexcept;

 private:
  struct Entry {
    std::uint64_t fingerprint;
    std::uint64_t last_use;
    std::size_t steps;
    std::unique_ptr<Executable> executable;
  };

  static constexpr std::size_t most_entries = 64;
  static constexpr std::size_t most_steps = 32'768;
  /// Credit is counted in the host's time for a sixteenth of a launch.
  static constexpr std::size_t launch_credit = 16;
  static constexpr std::size_t most_credit = 2 * most_steps * launch_credit;

  Found find(const Program& program, std::uint64_t key);
  Found build(const Program& program, std::uint64_t key);
  bool was_seen_before(std::uint64_t key);
  void earn(std::size_t credit) noexcept;
  void erase(std::vector<Entry>::iterator entry) noexcept;

  DeviceState& device_;
  std::vector<Entry> entries_;
  std::size_t steps_ = 0;
  std::uint64_t uses_ = 0;
  std::vector<std::uint64_t> seen_;
  std::size_t credit_ = most_credit / 8;
};

}  // namespace culvert::detail
