#include "support/shared_library.hpp"

#include <dlfcn.h>

#include <culvert/error.hpp>

#include "support/text.hpp"

namespace culvert::detail {

SharedLibrary::SharedLibrary(const std::string& name, const std::string& remedy)
    : handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) fail<Unsupported>("cannot open ", name, " (", dlerror(), "). ", remedy);
}

void* SharedLibrary::address_of(const char* symbol) const noexcept { return dlsym(handle_, symbol); }

}  // namespace culvert::detail
