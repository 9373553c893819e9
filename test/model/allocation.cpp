// The calls that allocate at once, and those that describe memory.

#include "model/capture.hpp"
#include "model/memory.hpp"

namespace culvert::model {
namespace {

Device& allocating_device() {
  Device& device = current_device();
  unsafe_during_capture();
  wait_out_stalls(device);
  return device;
}

void wait_and_free(CUdeviceptr address, MemoryKind kind) {
  if (allocation_starting_at(address)->kind != kind) misuse(CUDA_ERROR_INVALID_VALUE, "another call frees that memory");
  stall_device(*allocation_starting_at(address)->device);
  const BlockPointer block = allocation_starting_at(address);
  deallocate(block);
  block->end();
}

template <class T>
void store(void* out, T value) {
  *static_cast<T*>(out) = value;
}

/// For ordinary host memory, which the driver does not know, `block` is empty.
void describe(CUpointer_attribute which, void* out, CUdeviceptr address, const Block& block) {
  const bool known = block.size > 0;
  const bool pooled = block.kind == MemoryKind::pooled;
  const unsigned type = block.kind >= MemoryKind::pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  switch (which) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return store(out, known && !pooled ? block.device->context() : nullptr);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return store(out, known ? type : 0U);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return store(out, known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return store(out, !known || block.on_host() ? pointer_to(address) : nullptr);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return store<unsigned>(out, block.kind == MemoryKind::managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return store<int>(out, known ? block.device->ordinal : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
      return store<unsigned long long>(out, block.id);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return store(out, block.address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return store(out, block.size);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return store(out, pooled ? block.pool->handle : nullptr);
    default:
      misuse(CUDA_ERROR_NOT_SUPPORTED, "the model lacks pointer attribute ", which);
  }
}

}  // namespace

CUresult api::DeviceTotalMem(std::size_t* bytes, CUdevice device) {
  device_at(device);
  give(bytes, options.memory_mib << 20);
  return CUDA_SUCCESS;
}

CUresult api::MemGetInfo(std::size_t* free, std::size_t* total) {
  give(free, free_bytes(current_device()));
  return DeviceTotalMem(total, current_device().ordinal);
}

CUresult api::MemAlloc(CUdeviceptr* address, std::size_t size) {
  Device& device = allocating_device();
  require(size > 0);
  make_room(device, size);
  *address = allocate(device, MemoryKind::plain, size)->address;
  return CUDA_SUCCESS;
}

CUresult api::MemAllocManaged(CUdeviceptr* address, std::size_t size, unsigned flags) {
  Device& device = allocating_device();
  require(size > 0 && (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST));
  *address = allocate(device, MemoryKind::managed, size)->address;
  return CUDA_SUCCESS;
}

CUresult api::MemFree(CUdeviceptr address) {
  allocating_device();
  if (address == 0) return CUDA_SUCCESS;
  const BlockPointer block = allocation_starting_at(address);
  if (block->kind != MemoryKind::pooled) {
    wait_and_free(address, block->kind == MemoryKind::managed ? MemoryKind::managed : MemoryKind::plain);
    return CUDA_SUCCESS;
  }
  // Pooled memory is not waited for: the caller vouches that its work has finished.
  touch_from_host(address, block->size, Access::write);
  block->pool->used -= block->size;
  deallocate(block);
  block->end();
  return CUDA_SUCCESS;
}

CUresult api::MemHostAlloc(void** pointer, std::size_t size, unsigned /*flags*/) {
  Device& device = allocating_device();
  *pointer = size == 0 ? nullptr : pointer_to(allocate(device, MemoryKind::pinned, size)->address);
  return CUDA_SUCCESS;
}

CUresult api::MemFreeHost(void* pointer) {
  allocating_device();
  if (pointer != nullptr) wait_and_free(address_of(pointer), MemoryKind::pinned);
  return CUDA_SUCCESS;
}

CUresult api::MemHostRegister(void* pointer, std::size_t size, unsigned /*flags*/) {
  Device& device = allocating_device();
  require(pointer != nullptr && size > 0);
  const BlockPointer holder = find_allocation(address_of(pointer));
  require(!holder || holder->kind == MemoryKind::registered);
  require(!overlaps_allocation(address_of(pointer), size), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  register_range(device, address_of(pointer), size);
  return CUDA_SUCCESS;
}

CUresult api::MemHostUnregister(void* pointer) {
  allocating_device();
  require(find_allocation(address_of(pointer)) != nullptr, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
  wait_and_free(address_of(pointer), MemoryKind::registered);
  return CUDA_SUCCESS;
}

CUresult api::MemHostGetDevicePointer(CUdeviceptr* address, void* pointer, unsigned flags) {
  current_device();
  const BlockPointer block = find_allocation(address_of(pointer));
  require(block && block->on_host() && flags == 0);
  *address = address_of(pointer);
  return CUDA_SUCCESS;
}

CUresult api::MemGetAddressRange(CUdeviceptr* start, std::size_t* size, CUdeviceptr address) {
  current_device();
  const BlockPointer block = find_allocation(address);
  require(block != nullptr, CUDA_ERROR_NOT_FOUND);
  give(start, block->address);
  give(size, block->size);
  return CUDA_SUCCESS;
}

CUresult api::PointerGetAttributes(unsigned attributes, CUpointer_attribute* which, void** values,
                                   CUdeviceptr address) {
  const BlockPointer block = find_allocation(address);
  for (unsigned i = 0; i < attributes; ++i) describe(which[i], values[i], address, block ? *block : immortal<Block>());
  return CUDA_SUCCESS;
}

}  // namespace culvert::model
