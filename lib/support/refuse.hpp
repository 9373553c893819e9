#pragma once

#include <cstdint>
#include <ostream>

#include <culvert/detail/call.hpp>
#include <culvert/error.hpp>

#include "support/text.hpp"

namespace culvert::detail {

/// Prints as ` (at file:line)`, or as nothing where the place is not known.
struct At {
  Where where;
};
std::ostream& operator<<(std::ostream& out, const At& at);

/// Prints an address in hexadecimal.
struct Hex {
  std::uint64_t address;
};
std::ostream& operator<<(std::ostream& out, const Hex& hex);

/// Throws `E`, naming the user's call, the reason and the call site.
template <class E = ArgumentError, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Call& call, const Parts&... reason) {
  fail<E>(call.name, ": ", reason..., At{call.where});
}

}  // namespace culvert::detail
