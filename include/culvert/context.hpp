#pragma once

#include <iosfwd>
#include <string>
#include <string_view>

#include <culvert/binary.hpp>
#include <culvert/compile.hpp>
#include <culvert/detail/export.hpp>
#include <culvert/detail/native.hpp>
#include <culvert/device.hpp>
#include <culvert/memory.hpp>
#include <culvert/module.hpp>
#include <culvert/pinned.hpp>
#include <culvert/pool.hpp>
#include <culvert/stream.hpp>

namespace culvert {

namespace detail {
class DeviceState;
}

/// For the constructor of Context.
struct ContextOptions {
  bool blocking_sync = false;  ///< Waits for this device sleep rather than spin, in the whole process.
};

/// A device's primary context, which runtime-API code shares. All Contexts for one device are the same.
class CULVERT_API Context {
 public:
  /// Throws Unsupported where there is no driver or GPU, and ArgumentError where there is no such device.
  Context() : Context(0) {}
  /// The same for any device; the one above takes device 0.
  explicit Context(int ordinal, ContextOptions options = {});
  /// The same for one of `devices()`.
  explicit Context(const Device& device, ContextOptions options = {}) : Context(device.ordinal(), options) {}
  /// For Culvert's own use.
  explicit Context(detail::DeviceState& state) noexcept : state_(&state) {}

  /// A stream that does not order with the legacy default stream.
  [[nodiscard]] Stream new_stream(StreamOptions options = {}) const;
  /// A stream of the application's, which must outlive the Stream and the memory that it allocates, adopts or borrows.
  /// Throws ArgumentError if it belongs to another context.
  [[nodiscard]] Stream borrow_stream(CUstream stream, detail::Where where = detail::Where::current()) const;
  /// The legacy default stream. It cannot be captured.
  [[nodiscard]] Stream default_stream() const { return borrow_stream(nullptr); }

  /// Blocks until the work queued so far on Culvert's streams and the legacy stream has finished, and then runs the
  /// frees that were put off. It leaves captures intact.
  void synchronize() const;

  /// Uninitialised page-locked host memory, from a pool. Throws OutOfMemory.
  template <Element T>
  [[nodiscard]] PinnedSlice<T> alloc_pinned(std::size_t count, detail::Where where = detail::Where::current()) const {
    return PinnedSlice<T>::over(detail::allocate_pinned(*state_, count, detail::layout_of<T>, {"alloc_pinned", where}));
  }
  /// The same, with the contents of `source`.
  template <HostRange R>
  [[nodiscard]] PinnedSlice<ValueOf<R>> alloc_pinned(R&& source, detail::Where where = detail::Where::current()) const {
    return PinnedSlice<ValueOf<R>>::over(detail::copy_to_pinned(
        *state_, detail::end_of(source), detail::layout_of<ValueOf<R>>, {"alloc_pinned", where}));
  }
  /// Pins the caller's own `range`, which must outlive the PinnedSlice, its Views and the Graphs that use it. Dropping
  /// the last of them waits for the GPU. Throws ArgumentError if part of it is pinned already.
  template <HostRange R>
    requires detail::Lendable<R> && (!std::is_const_v<ElementOf<R>>)
  [[nodiscard]] PinnedSlice<ValueOf<R>> pin(R&& range, detail::Where where = detail::Where::current()) const {
    return PinnedSlice<ValueOf<R>>::over(detail::pin(*state_, detail::end_of(range), {"pin", where}));
  }

  /// A budget of its own, for `AllocOptions::pool`. Does not block.
  [[nodiscard]] Pool new_pool(PoolOptions options = {}) const;
  /// What Culvert holds on this device. Does not block.
  [[nodiscard]] MemoryStats memory_stats() const;
  /// Gives back cached memory, pinned too, idle pool memory and unused modules. It may wait for running kernels.
  void trim() const;

  /// `culvert::compile` for this device, then `load`, and so it blocks and throws as they do.
  [[nodiscard]] Module compile(std::string_view source, const CompileOptions& options = {}) const;
  /// The same for a file.
  [[nodiscard]] Module compile_file(const std::string& path, const CompileOptions& options = {}) const;
  /// Waits for running kernels, as the driver does. Throws Unsupported for code that this device cannot run.
  [[nodiscard]] Module load(const Binary& binary) const;
  /// `load_binary`, then `load`: for a saved Binary, or a cubin, PTX or fatbin file from nvcc.
  [[nodiscard]] Module load_file(const std::string& path) const;

  /// Its GPU.
  [[nodiscard]] Device device() const;
  /// The driver's handle.
  [[nodiscard]] CUcontext native() const noexcept;

  [[nodiscard]] detail::DeviceState& impl() const noexcept { return *state_; }
  bool operator==(const Context&) const = default;

 private:
  detail::DeviceState* state_;  // lives as long as the process
};

CULVERT_API std::ostream& operator<<(std::ostream& out, const Context& context);

}  // namespace culvert
