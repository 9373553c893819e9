#pragma once

#include <cuda.h>

#include "driver/driver.hpp"
#include "model/entry_points.hpp"

namespace culvert::test {

/// The driver as a neighbour of Culvert's would call it: `raw().MemAlloc(&address, 4)` throws on failure, and
/// `raw().MemAlloc.unchecked(&address, 4)` gives the result.
struct RawDriver {
#define CULVERT_DECLARE(name, variant, version) \
  detail::EntryPoint<PFN_cu##name##_v##version> name##variant{"cu" #name, version};
  CULVERT_MODEL_ENTRY_POINTS(CULVERT_DECLARE)
#undef CULVERT_DECLARE
};

/// Initialises the driver on first use.
const RawDriver& raw();

/// A symbol of the driver's library; null if there is no such symbol or no driver.
void* driver_symbol(const char* name);

/// Makes a device's primary context current for a scope.
class RawContext {
 public:
  explicit RawContext(int ordinal = 0);
  RawContext(const RawContext&) = delete;
  RawContext& operator=(const RawContext&) = delete;
  ~RawContext() { raw().CtxPopCurrent.unchecked(nullptr); }

  operator CUcontext() const { return context_; }

 private:
  CUcontext context_ = nullptr;
};

/// A stream of the current context. It is synchronized before it is destroyed.
class RawStream {
 public:
  explicit RawStream(unsigned flags = CU_STREAM_NON_BLOCKING) { raw().StreamCreate(&stream_, flags); }
  RawStream(const RawStream&) = delete;
  RawStream& operator=(const RawStream&) = delete;
  ~RawStream();

  operator CUstream() const { return stream_; }

 private:
  CUstream stream_ = nullptr;
};

CUcontext current_context();

}  // namespace culvert::test
