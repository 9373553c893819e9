#pragma once

// The part of dlpack.hpp that needs no dlpack.h. The numbers here are those of DLPack's binary interface.

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include <culvert/detail/export.hpp>
#include <culvert/type.hpp>
#include <culvert/use.hpp>

namespace culvert::detail {

struct TensorDevice {
  std::int32_t type;
  std::int32_t id;
};

struct TensorType {
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;

  bool operator==(const TensorType&) const = default;
};

struct TensorLayout {
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
};

/// A DLTensor as it came, unchecked.
struct TensorFacts {
  std::uint64_t address;
  TensorDevice device;
  TensorType type;
  std::int32_t dimensions;
  const std::int64_t* shape;
  const std::int64_t* strides;
};

CULVERT_API std::pair<Range, TensorLayout> import_tensor(Queue& queue, const TensorFacts& facts, const Type& element,
                                                         bool any_strides, std::function<void()> deleter,
                                                         const Call& call);

/// Memory that is lent to work on another library's stream for as long as this lives.
class CULVERT_API ExportedMemory {
 public:
  ExportedMemory(Queue& consumer, const Use& use, const Type& element, TensorLayout asked, const Call& call);
  ExportedMemory(const ExportedMemory&) = delete;
  ExportedMemory& operator=(const ExportedMemory&) = delete;
  ~ExportedMemory();

  TensorType type;
  TensorLayout layout;
  TensorDevice device{};

 private:
  Ref<Queue> consumer_;
  Use use_;
};

}  // namespace culvert::detail
