#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>

#include <culvert/detail/export.hpp>
#include <culvert/pool.hpp>

namespace culvert {

/// Where memory comes from.
enum class MemoryKind : std::uint8_t {
  pooled,   ///< `cuMemAllocAsync`, behind a cache. A device without pools gives plain memory instead.
  plain,    ///< `cuMemAlloc`: slow to get, but it has an IPC handle, which CUDA-aware MPI may need.
  managed,  ///< `cuMemAllocManaged`: the host can reach it too.
  pinned,   ///< Page-locked host memory. `Stream::alloc` does not make it.
};

/// Whether the GPU still has work on some memory.
enum class SliceState : std::uint8_t { released, busy, idle };

/// Where `Stream::prefetch` moves managed memory.
enum class Place : std::uint8_t { device, host };

/// How managed memory will be used, for `Stream::advise`. The device is that of the stream.
enum class Advice : std::uint8_t {
  read_mostly,         ///< Each reader gets a copy of its own.
  prefer_device,       ///< Others map it rather than take it, where they can.
  prefer_host,         ///< Likewise.
  accessed_by_device,  ///< It stays mapped there, wherever it lies.
  accessed_by_host,    ///< Likewise.
};

/// For `Stream::alloc` and its kin.
struct AllocOptions {
  MemoryKind kind = MemoryKind::pooled;  ///< Anything but `pinned`.
  Pool pool{};                           ///< For pooled memory; by default the device's own.
};

/// A device's memory, in bytes.
struct MemoryStats {
  std::size_t in_use = 0;    ///< Asked for by the allocations that are alive.
  std::size_t cached = 0;    ///< Dropped, and kept by Culvert for reuse.
  std::size_t reserved = 0;  ///< Taken from the device: the pools' reserves, and plain and managed memory.
  std::size_t peak = 0;      ///< The highest `in_use` so far.
};

CULVERT_API std::ostream& operator<<(std::ostream& out, MemoryKind kind);
CULVERT_API std::ostream& operator<<(std::ostream& out, SliceState state);
CULVERT_API std::ostream& operator<<(std::ostream& out, const MemoryStats& stats);

}  // namespace culvert
