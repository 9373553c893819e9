// Preloaded into a test's child, it makes the cache's files fail as FILE_FAULT says.
#include <dlfcn.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace {

constexpr int write_modes = 3;  // <fcntl.h> cannot be included, as it declares what is defined here

int cache_descriptor = -1;

bool fault_is(const char* name) {
  const char* fault = std::getenv("FILE_FAULT");
  return fault != nullptr && std::strcmp(fault, name) == 0;
}

int refuse(int reason) {
  errno = reason;
  return -1;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" {

int open64(const char* path, int flags, unsigned mode) {
  const bool in_cache = std::strstr(path, "/cache/") != nullptr;
  if (in_cache && fault_is("stale")) return refuse(ESTALE);
  if (in_cache && fault_is("read-only") && (flags & write_modes) != 0) return refuse(EROFS);
  const int descriptor = real<int(const char*, int, ...)>("open64")(path, flags, mode);
  if (in_cache || descriptor == cache_descriptor) cache_descriptor = in_cache ? descriptor : -1;
  return descriptor;
}

int open(const char* path, int flags, unsigned mode) { return open64(path, flags, mode); }

long write(int descriptor, const void* bytes, std::size_t size) {
  if (descriptor == cache_descriptor && fault_is("full")) return refuse(ENOSPC);
  return real<long(int, const void*, std::size_t)>("write")(descriptor, bytes, size);
}

int flock(int descriptor, int operation) {
  return fault_is("no-locks") ? refuse(ENOLCK) : real<int(int, int)>("flock")(descriptor, operation);
}
}
