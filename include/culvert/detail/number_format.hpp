#pragma once

#include <cstdint>
#include <optional>

#include <culvert/detail/export.hpp>
#include <culvert/type.hpp>

namespace culvert::detail {

/// An element seen as `lanes` numbers of one kind, as textures and tensors describe it.
struct NumberFormat {
  enum class Kind : std::uint8_t { signed_integer, unsigned_integer, boolean, floating, bfloat, complex };

  Kind kind;
  unsigned bits;
  unsigned lanes = 1;

  bool operator==(const NumberFormat&) const = default;
};

/// Nothing for a type that is not a number, or a struct or array of like numbers without padding.
CULVERT_API std::optional<NumberFormat> number_format(const Type& type);

}  // namespace culvert::detail
