#include <culvert/detail/argument_list.hpp>

#include <utility>

namespace culvert::detail {

ArgumentList::ArgumentList(const ArgumentList& other)
    : arguments_(other.arguments_), kept_(other.kept_), ranges_(other.ranges_), values_(other.values_) {
  keep_borrowed();
}

ArgumentList& ArgumentList::operator=(const ArgumentList& other) {
  ArgumentList copy(other);
  arguments_ = std::move(copy.arguments_);
  kept_ = copy.kept_;
  ranges_ = std::move(copy.ranges_);
  values_ = std::move(copy.values_);
  return *this;
}

void ArgumentList::keep(const Argument& argument) {
  ranges_.reserve(ranges_.size() + size() + 1 - kept_);  // so that nothing is left borrowed if memory runs out
  borrow(argument);
  keep_borrowed();
}

void ArgumentList::keep_borrowed() {
  for (; kept_ < size(); ++kept_) {
    if (const Range* range = arguments_[kept_].range) ranges_.push_back(*range);
  }
}

void ArgumentList::point_at_copies() noexcept {
  const std::byte* value = values_.data();
  const Range* range = ranges_.data();
  for (std::size_t index = 0; index < size(); ++index) {
    Argument& argument = arguments_[index];
    if (argument.form == Argument::Form::value) argument.value = std::exchange(value, value + argument.type->size);
    if (argument.range != nullptr && index < kept_) argument.range = range++;
  }
}

}  // namespace culvert::detail
