#include "support/refuse.hpp"

namespace culvert::detail {

std::ostream& operator<<(std::ostream& out, const At& at) {
  if (at.where.line() == 0) return out;
  return out << " (at " << at.where.file_name() << ':' << at.where.line() << ')';
}

std::ostream& operator<<(std::ostream& out, const Hex& hex) { return out << text("0x", std::hex, hex.address); }

std::string message_for(const Call& call, const std::string& reason) {
  return text(call.name, ": ", reason, At{call.where});
}

void refuse_empty_handle(const char* handle) {
  fail<ArgumentError>("this ", handle, " is empty: it was default-constructed or moved from");
}

}  // namespace culvert::detail
