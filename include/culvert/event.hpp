#pragma once

#include <chrono>
#include <iosfwd>
#include <memory>
#include <utility>

#include <culvert/detail/call.hpp>
#include <culvert/detail/export.hpp>
#include <culvert/detail/native.hpp>

namespace culvert {

namespace detail {
class EventState;
}

/// For `Stream::record_event`.
struct EventOptions {
  bool timing = false;         ///< Lets `elapsed` use it.
  bool blocking_sync = false;  ///< `synchronize` sleeps rather than spins.
};

/// A point in a stream's work, made by `Stream::record_event`.
class CULVERT_API Event {
 public:
  Event() = default;
  /// Made by `Stream::record_event`.
  explicit Event(std::shared_ptr<detail::EventState> state) noexcept : state_(std::move(state)) {}

  /// Blocks until the work before it has finished. Throws DriverError if that work failed.
  void synchronize() const;
  /// Whether the work before it has finished.
  [[nodiscard]] bool ready() const;
  /// The driver's handle.
  [[nodiscard]] CUevent native() const;

  [[nodiscard]] detail::EventState& impl() const { return detail::pointee(state_, "Event"); }
  /// False when default-constructed or moved from.
  explicit operator bool() const noexcept { return state_ != nullptr; }
  bool operator==(const Event&) const = default;

 private:
  std::shared_ptr<detail::EventState> state_;
};

/// The GPU's time between two events. Blocks until both are ready; throws ArgumentError unless both have `timing`.
CULVERT_API std::chrono::duration<double, std::milli> elapsed(const Event& start, const Event& stop,
                                                              detail::Where where = detail::Where::current());

CULVERT_API std::ostream& operator<<(std::ostream& out, const Event& event);

}  // namespace culvert
