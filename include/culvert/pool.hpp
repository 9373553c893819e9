#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <utility>

#include <culvert/count.hpp>
#include <culvert/detail/call.hpp>
#include <culvert/detail/export.hpp>
#include <culvert/detail/native.hpp>

namespace culvert {

namespace detail {
class PoolState;
}

/// For `Context::new_pool`.
struct PoolOptions {
  Count max_bytes = 0;          ///< The most that its Slices may hold at once; 0 for no limit.
  Count keep_bytes = SIZE_MAX;  ///< How much it keeps from the system at a synchronize.
};

/// A separate budget of pooled memory. Its Slices keep it alive.
class CULVERT_API Pool {
 public:
  /// Stands for the device's own pool.
  Pool() = default;
  /// Made by `Context::new_pool`.
  explicit Pool(std::shared_ptr<detail::PoolState> state) noexcept : state_(std::move(state)) {}

  /// Null on a device without memory pools.
  [[nodiscard]] CUmemoryPool native() const;

  [[nodiscard]] const std::shared_ptr<detail::PoolState>& impl() const noexcept { return state_; }
  /// False for the device's own pool.
  explicit operator bool() const noexcept { return state_ != nullptr; }
  bool operator==(const Pool&) const = default;

 private:
  std::shared_ptr<detail::PoolState> state_;
};

CULVERT_API std::ostream& operator<<(std::ostream& out, const Pool& pool);

}  // namespace culvert
