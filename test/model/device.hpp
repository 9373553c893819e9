#pragma once

#include <map>
#include <memory>
#include <set>

#include "model/driver.hpp"

namespace culvert::model {

struct Pool;
struct Stream;

/// A device and its primary context, the only kind that the model has.
struct Device {
  [[nodiscard]] CUcontext context() { return reinterpret_cast<CUcontext>(this); }

  /// Refuses if the context has been reset or has faulted.
  void require_usable() const {
    require(context_id != 0, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    require(fault == CUDA_SUCCESS, fault);
  }

  int ordinal = 0;
  std::uint64_t context_id = 0;  ///< 0 while there is no context.
  int retained = 0;
  unsigned flags = 0;
  CUresult fault = CUDA_SUCCESS;
  int stalls = 0;                 ///< Calls that now keep other threads from launching and allocating.
  std::set<const Device*> peers;  ///< Those whose plain memory it can reach.

  std::size_t plain_bytes = 0;
  std::shared_ptr<Pool> default_pool;
  std::shared_ptr<Pool> chosen_pool;  ///< By cuDeviceSetMemPool.

  std::shared_ptr<Stream> legacy_stream;
  std::map<std::uint64_t, std::shared_ptr<Stream>> thread_streams;
  std::set<Stream*> blocking_streams;
};

Device& device_at(CUdevice ordinal);
Device& device_of(CUcontext context);

/// The device of this thread's current context, which must be usable.
Device& current_device();

/// As an H100 has it.
int attribute(CUdevice_attribute which);

/// What a reset does, to each kind of object.
void destroy_streams_and_events(Device& device);
void destroy_modules(Device& device);
void destroy_memory(Device& device);

}  // namespace culvert::model
