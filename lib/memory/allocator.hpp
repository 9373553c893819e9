#pragma once

#include <cstddef>

#include <culvert/memory.hpp>

#include "device/stream_state.hpp"
#include "memory/block_cache.hpp"
#include "support/spin_lock.hpp"

namespace culvert::detail {

class DeviceMemory;

/// A stream as the home of memory. Its handles and its live Allocations own it.
class Allocator {
 public:
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;

  [[nodiscard]] StreamState& stream() noexcept { return stream_; }
  [[nodiscard]] DeviceState& device() const noexcept { return stream_.device(); }

  /// The allocation counts as a write on this stream. Throws OutOfMemory.
  [[nodiscard]] Ref<Allocation> allocate(std::size_t bytes, const AllocOptions& options, const Call& call);
  /// The same while this stream is recorded, and may not be touched: the driver allocates on `helper`. `tail` comes
  /// after all the work that the stream has really been given.
  [[nodiscard]] Ref<Allocation> allocate_aside(std::size_t bytes, const AllocOptions& options, Mark tail,
                                               FunctionRef<StreamState&()> helper, const Call& call);
  /// Ends a tenancy, and with it the Block's ownership of this stream.
  void take_back(Block& block) noexcept;

  void empty_cache() noexcept;
  [[nodiscard]] std::size_t cached_bytes();

  /// An owner, unless the last one has gone.
  [[nodiscard]] Ref<Allocator> try_share() noexcept;
  /// A handle is an owner too. Where the last one goes while the stream is recorded, its owner is left to the caller,
  /// who gets true.
  void add_handle() noexcept;
  [[nodiscard]] bool drop_handle() noexcept;
  friend void retain(Allocator& allocator) noexcept;
  friend void release(Allocator& allocator) noexcept;

 protected:
  /// It starts with one owner, and is among the device's streams once `DeviceMemory::add_stream` has been called.
  Allocator(DeviceState& device, const StreamSource& source);
  virtual ~Allocator();

 private:
  /// Its last owner has gone.
  void end() noexcept;
  /// A Block from the cache, counted as an owner of this stream, or null.
  [[nodiscard]] Block* take_cached(std::size_t bytes, const AllocOptions& options);
  [[nodiscard]] Block* take_shared(std::size_t capacity);
  [[nodiscard]] Ref<Allocation> reuse(Block& block, std::size_t bytes, const Call& call);
  [[nodiscard]] Ref<Allocation> allocate_fresh(std::size_t bytes, const AllocOptions& options, StreamState& on,
                                               const Call& call);
  [[nodiscard]] Ref<Allocation> ask_driver(std::size_t bytes, const BlockRequest& request, StreamState& on,
                                           const Call& call);
  [[nodiscard]] bool is_cacheable(std::size_t bytes, const AllocOptions& options) const noexcept;
  [[nodiscard]] bool is_over_limit() const noexcept;

  DeviceMemory& memory_;
  StreamState stream_;
  std::size_t largest_cached_;
  SpinLock lock_;           // guards all below, so that a cached allocation takes one atomic operation
  std::size_t owners_ = 1;  // handles and live Allocations
  std::size_t handles_ = 1;
  BlockCache cache_;
};

void retain(Allocator& allocator) noexcept;
void release(Allocator& allocator) noexcept;

/// An allocation of no bytes, which still knows its stream and kind.
Ref<Allocation> empty_allocation(Allocator& home, MemoryKind kind);

}  // namespace culvert::detail
