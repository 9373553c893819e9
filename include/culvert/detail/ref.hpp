#pragma once

#include <utility>

#include <culvert/detail/export.hpp>

namespace culvert::detail {

class Allocation;
class Queue;

CULVERT_API void retain(Allocation& allocation) noexcept;
CULVERT_API void release(Allocation& allocation) noexcept;
CULVERT_API void retain(Queue& queue) noexcept;
CULVERT_API void release(Queue& queue) noexcept;

/// Shared ownership of an object that counts its own owners, so that it can be reused without a heap allocation.
template <class T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(T& object) noexcept : object_(&object) { retain(object); }
  Ref(const Ref& other) noexcept : object_(other.object_) {
    if (object_ != nullptr) retain(*object_);
  }
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) release(*object_);
  }

  /// Takes over an owner that is already counted.
  static Ref take(T* object) noexcept {
    Ref ref;
    ref.object_ = object;
    return ref;
  }

  [[nodiscard]] T* get() const noexcept { return object_; }
  T& operator*() const noexcept { return *object_; }
  T* operator->() const noexcept { return object_; }
  explicit operator bool() const noexcept { return object_ != nullptr; }
  bool operator==(const Ref&) const = default;

 private:
  T* object_ = nullptr;
};

}  // namespace culvert::detail
