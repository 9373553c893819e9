#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace culvert::model {

/// One step of one lane. Tick 0 is before everything.
struct Epoch {
  std::size_t lane = 0;
  std::uint64_t tick = 0;
  const char* what = nullptr;
};

/// A vector clock: for each lane, the last of its steps that is certain to have happened before.
class Clock {
 public:
  [[nodiscard]] std::uint64_t at(std::size_t lane) const { return lane < ticks_.size() ? ticks_[lane] : 0; }
  [[nodiscard]] bool covers(const Epoch& epoch) const { return epoch.tick <= at(epoch.lane); }

  void advance(std::size_t lane) {
    if (ticks_.size() <= lane) ticks_.resize(lane + 1);
    ++ticks_[lane];
  }

  void join(const Clock& other) {
    if (ticks_.size() < other.ticks_.size()) ticks_.resize(other.ticks_.size());
    for (std::size_t lane = 0; lane < other.ticks_.size(); ++lane) {
      ticks_[lane] = std::max(ticks_[lane], other.ticks_[lane]);
    }
  }

 private:
  std::vector<std::uint64_t> ticks_;
};

}  // namespace culvert::model
