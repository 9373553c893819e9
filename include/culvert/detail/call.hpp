#pragma once

#include <source_location>
#include <string>

#include <culvert/detail/export.hpp>

namespace culvert::detail {

using Where = std::source_location;

/// A call of the user's, for error messages.
struct Call {
  const char* name = "";
  Where where{};
};

/// `reason` as an error's message, with the call and its site.
CULVERT_API std::string message_for(const Call& call, const std::string& reason);

/// Throws ArgumentError for a handle that was default-constructed or moved from.
[[noreturn]] CULVERT_API void refuse_empty_handle(const char* handle);

/// What a handle points to.
template <class Pointer>
auto& pointee(const Pointer& pointer, const char* handle) {
  if (!pointer) refuse_empty_handle(handle);
  return *pointer;
}

}  // namespace culvert::detail
