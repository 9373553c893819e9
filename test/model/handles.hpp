#pragma once

#include <memory>
#include <vector>

#include "model/driver.hpp"

namespace culvert::model {

/// The objects of one kind, by handle. `T` has a `Handle` type, a `handle` member and a `kind` for the Census.
/// Like the real driver it reuses handles, after `T::reuse_delay` more have been given back.
template <class T>
class Handles {
 public:
  using Handle = typename T::Handle;

  std::shared_ptr<T> add() {
    std::size_t slot = objects_.size();
    if (spare_.size() > T::reuse_delay) {
      const auto reused = spare_.end() - 1 - T::reuse_delay;
      slot = *reused;
      spare_.erase(reused);
    } else {
      objects_.emplace_back();
    }
    objects_[slot] = std::make_shared<T>();
    objects_[slot]->handle = reinterpret_cast<Handle>(base_ + slot * spacing);
    count(T::kind, 1);
    return objects_[slot];
  }

  std::shared_ptr<T> at(Handle handle) const {
    const std::size_t slot = slot_of(handle);
    if (slot >= objects_.size() || !objects_[slot]) {
      misuse(CUDA_ERROR_INVALID_HANDLE, handle, " is not one of the ", T::kind, " that exist");
    }
    return objects_[slot];
  }

  void remove(Handle handle) {
    const std::shared_ptr<T> last_owner = at(handle);
    objects_[slot_of(handle)].reset();
    spare_.push_back(slot_of(handle));
    count(T::kind, -1);
  }

  [[nodiscard]] std::vector<std::shared_ptr<T>> all() const {
    std::vector<std::shared_ptr<T>> live = objects_;
    std::erase(live, nullptr);
    return live;
  }

 private:
  static constexpr std::size_t spacing = 64;

  std::size_t slot_of(Handle handle) const { return (reinterpret_cast<std::uintptr_t>(handle) - base_) / spacing; }

  std::uintptr_t base_ = (unique_id() % 0x4000 + 1) << 32;
  std::vector<std::shared_ptr<T>> objects_;
  std::vector<std::size_t> spare_;
};

template <class T>
Handles<T>& handles() {
  return immortal<Handles<T>>();
}

}  // namespace culvert::model
