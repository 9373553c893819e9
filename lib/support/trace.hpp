#pragma once

// What a profiler sees of Culvert, through NVTX, in the domain "Culvert".

#include <string_view>

#include <culvert/detail/native.hpp>

namespace culvert::detail {

/// Asks NVTX, which loads the tool if there is one.
bool find_profiler() noexcept;

inline bool is_profiled() noexcept {
  static const bool attached = find_profiler();
  return attached;
}

/// A range on this thread, called `what` and then `detail`. With no profiler it costs a test.
class TraceRange {
 public:
  explicit TraceRange(std::string_view what, std::string_view detail = {}) : open_(is_profiled()) {
    if (open_) [[unlikely]]
      push(what, detail);
  }
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange() {
    if (open_) [[unlikely]]
      pop();
  }

 private:
  static void push(std::string_view what, std::string_view detail);
  static void pop() noexcept;

  bool open_;
};

void name_for_profiler(CUstream stream, std::string_view name);

}  // namespace culvert::detail
