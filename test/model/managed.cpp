// Hints for managed memory. They are noted, and move nothing.

#include "model/memory.hpp"
#include "model/stream.hpp"

namespace culvert::model {
namespace {

BlockPointer managed_block(CUdeviceptr address, std::size_t size) {
  BlockPointer block = find_allocation(address);
  require(block && block->kind == MemoryKind::managed && size > 0 && address + size <= block->address + block->size);
  return block;
}

}  // namespace

CUresult api::MemPrefetchAsync(CUdeviceptr address, std::size_t size, CUdevice target, CUstream handle) {
  const auto stream = stream_at(handle);
  if (stream->captured.capture) misuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a prefetch cannot be captured");
  managed_block(address, size)->hints[CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION] = target;
  stream->submit({.what = "a prefetch", .action = [address, size](Lane& lane) {
                    touch(lane, address, size, Access::read);
                    return true;
                  }});
  return CUDA_SUCCESS;
}

CUresult api::MemAdvise(CUdeviceptr address, std::size_t size, CUmem_advise advice, CUdevice device) {
  current_device();
  const BlockPointer block = managed_block(address, size);
  // Each advice is followed by the one that takes it back.
  constexpr std::array attributes{CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION,
                                  CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY};
  const int step = advice - CU_MEM_ADVISE_SET_READ_MOSTLY;
  if (step % 2 == 0) {
    block->hints[attributes.at(step / 2)] = advice == CU_MEM_ADVISE_SET_READ_MOSTLY ? 1 : device;
  } else {
    block->hints.erase(attributes.at(step / 2));
  }
  return CUDA_SUCCESS;
}

CUresult api::MemRangeGetAttribute(void* out, std::size_t out_size, CUmem_range_attribute which, CUdeviceptr address,
                                   std::size_t size) {
  const BlockPointer block = managed_block(address, size);
  require(out_size == sizeof(int));
  const int unset = which == CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY ? 0 : CU_DEVICE_INVALID;
  *static_cast<int*>(out) = block->hints.contains(which) ? block->hints[which] : unset;
  return CUDA_SUCCESS;
}

}  // namespace culvert::model
