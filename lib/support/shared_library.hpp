#pragma once

#include <string>

namespace culvert::detail {

/// A library opened with `dlopen`. It stays loaded for the life of the process.
class SharedLibrary {
 public:
  /// Throws Unsupported, with the loader's reason and then `remedy`.
  SharedLibrary(const std::string& name, const std::string& remedy);

  /// Null if the library has no such symbol.
  template <class Function>
  [[nodiscard]] Function find(const char* symbol) const noexcept {
    return reinterpret_cast<Function>(address_of(symbol));
  }

 private:
  [[nodiscard]] void* address_of(const char* symbol) const noexcept;

  void* handle_;
};

}  // namespace culvert::detail
