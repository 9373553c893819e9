#pragma once

#include <cstddef>
#include <cstring>
#include <span>

#include <culvert/detail/argument.hpp>
#include <culvert/detail/export.hpp>
#include <culvert/detail/inline_vector.hpp>

namespace culvert::detail {

/// The arguments of a LaunchBuilder. Values are copied. Memory may be borrowed, which spares two atomic operations
/// each, by a list that ends with the expression that made it; any copy of the list keeps that memory alive.
class CULVERT_API ArgumentList {
 public:
  ArgumentList() noexcept {}  // NOLINT(modernize-use-equals-default): the storage must stay untouched
  ArgumentList(const ArgumentList& other);
  ArgumentList& operator=(const ArgumentList& other);
  ~ArgumentList() = default;

  [[nodiscard]] std::size_t size() const noexcept { return arguments_.size(); }

  void borrow(const Argument& argument) {
    arguments_.reserve(size() + 1);
    if (argument.form == Argument::Form::value) {
      std::memcpy(values_.extend(argument.type->size), argument.value, argument.type->size);
    }
    arguments_.push_back(argument);
  }
  /// Keeps the memory of `argument` alive, and of all before it.
  void keep(const Argument& argument);

  /// Valid until the list changes.
  [[nodiscard]] std::span<const Argument> arguments() noexcept {
    if (!values_.empty() || !ranges_.empty()) point_at_copies();
    return arguments_;
  }

 private:
  void keep_borrowed();
  void point_at_copies() noexcept;

  InlineVector<Argument, 16> arguments_;
  std::size_t kept_ = 0;  // how many arguments, from the first, have their memory in ranges_
  InlineVector<Range, 8> ranges_;
  InlineVector<std::byte, 256> values_;
};

}  // namespace culvert::detail
