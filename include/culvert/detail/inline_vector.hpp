#pragma once

#include <cstddef>
#include <memory>
#include <utility>

namespace culvert::detail {

/// A vector that holds its first `Inline` elements in itself, so that hot paths stay off the heap.
template <class T, std::size_t Inline>
class InlineVector {
 public:
  InlineVector() noexcept {}  // NOLINT(modernize-use-equals-default): the storage must stay untouched
  InlineVector(const InlineVector& other) {
    reserve(other.size_);
    std::uninitialized_copy(other.begin(), other.end(), data_);
    size_ = other.size_;
  }
  InlineVector(InlineVector&& other) noexcept { take(other); }
  InlineVector& operator=(InlineVector other) noexcept {
    reset();
    take(other);
    return *this;
  }
  ~InlineVector() { reset(); }

  [[nodiscard]] T* data() noexcept { return data_; }
  [[nodiscard]] const T* data() const noexcept { return data_; }
  [[nodiscard]] T* begin() noexcept { return data_; }
  [[nodiscard]] T* end() noexcept { return data_ + size_; }
  [[nodiscard]] const T* begin() const noexcept { return data_; }
  [[nodiscard]] const T* end() const noexcept { return data_ + size_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  T& operator[](std::size_t index) noexcept { return data_[index]; }
  const T& operator[](std::size_t index) const noexcept { return data_[index]; }

  void push_back(T value) {
    reserve(size_ + 1);
    std::construct_at(data_ + size_++, std::move(value));
  }

  /// Adds `count` default-initialised elements, and returns the first.
  T* extend(std::size_t count) {
    reserve(size_ + count);
    std::uninitialized_default_construct_n(end(), count);
    return data_ + std::exchange(size_, size_ + count);
  }

  void truncate(std::size_t size) noexcept {
    std::destroy(data_ + size, end());
    size_ = size;
  }

  void clear() noexcept { truncate(0); }

  void reserve(std::size_t count) {
    if (count > capacity_) [[unlikely]]
      grow(count > 2 * capacity_ ? count : 2 * capacity_);
  }

 private:
  [[gnu::noinline]] void grow(std::size_t capacity) {
    T* larger = std::allocator<T>().allocate(capacity);
    const std::size_t size = size_;
    std::uninitialized_move(begin(), end(), larger);
    reset();
    data_ = larger;
    size_ = size;
    capacity_ = capacity;
  }

  void reset() noexcept {
    clear();
    if (capacity_ > Inline) std::allocator<T>().deallocate(data_, capacity_);
    data_ = reinterpret_cast<T*>(storage_);
    capacity_ = Inline;
  }

  void take(InlineVector& other) noexcept {
    size_ = other.size_;
    if (other.capacity_ > Inline) {
      data_ = std::exchange(other.data_, reinterpret_cast<T*>(other.storage_));
      capacity_ = std::exchange(other.capacity_, Inline);
      other.size_ = 0;
    } else {
      std::uninitialized_move(other.begin(), other.end(), data_);
      other.clear();
    }
  }

  T* data_ = reinterpret_cast<T*>(storage_);
  std::size_t size_ = 0;
  std::size_t capacity_ = Inline;
  alignas(T) std::byte storage_[Inline * sizeof(T)];  // NOLINT(modernize-avoid-c-arrays,bugprone-sizeof-expression)
};

}  // namespace culvert::detail
