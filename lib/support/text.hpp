#pragma once

#include <locale>
#include <sstream>
#include <string>

namespace culvert::detail {

/// Prints the parts one after another, whatever the program's locale.
template <class... Parts>
[[gnu::cold]] std::string text(const Parts&... parts) {
  std::ostringstream out;
  out.exceptions(std::ios::badbit);  // or a shortage of memory would cut the text short in silence
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return std::move(out).str();
}

/// Throws `E`. The message is built here, off the caller's hot path.
template <class E, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw E(text(parts...));
}

}  // namespace culvert::detail
