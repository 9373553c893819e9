#include "support/raw.hpp"

#include <dlfcn.h>

#include "support/process.hpp"

namespace culvert::test {
namespace {

RawDriver resolved() {
  RawDriver table;
  const auto get_address = reinterpret_cast<PFN_cuGetProcAddress_v12000>(driver_symbol("cuGetProcAddress_v2"));
  if (get_address == nullptr) return table;
#define CULVERT_RESOLVE(name, variant, version) table.name##variant.resolve(get_address);
  CULVERT_MODEL_ENTRY_POINTS(CULVERT_RESOLVE)
#undef CULVERT_RESOLVE
  table.Init.unchecked(0);
  return table;
}

}  // namespace

void* driver_symbol(const char* name) {
  static void* const library = dlopen(detail::environment("CULVERT_DRIVER").value_or("libcuda.so.1").c_str(), RTLD_NOW);
  return library == nullptr ? nullptr : dlsym(library, name);
}

const RawDriver& raw() {
  static const RawDriver table = resolved();
  return table;
}

RawContext::RawContext(int ordinal) {
  CUdevice device = 0;
  raw().DeviceGet(&device, ordinal);
  raw().DevicePrimaryCtxRetain(&context_, device);  // never released, as making a context again takes long
  raw().CtxPushCurrent(context_);
}

RawStream::~RawStream() {
  raw().StreamSynchronize.unchecked(stream_);
  raw().StreamDestroy.unchecked(stream_);
}

CUcontext current_context() {
  CUcontext context = nullptr;
  raw().CtxGetCurrent(&context);
  return context;
}

}  // namespace culvert::test
