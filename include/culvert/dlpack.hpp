#pragma once

// Tensors to and from PyTorch, CuPy and JAX, with no copy. It needs dlpack.h: 0.6 or later, and 1.0 for versioned
// tensors.

#include <dlpack/dlpack.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <culvert/context.hpp>
#include <culvert/detail/tensor.hpp>
#include <culvert/error.hpp>

namespace culvert {

/// Imported memory, with its shape. The producer's deleter is called once the last View of it has gone, and its work
/// has finished.
template <class T>
struct Tensor {
  View<T> view;                       ///< From the first element to the last.
  std::vector<std::int64_t> shape;    ///< Outermost first.
  std::vector<std::int64_t> strides;  ///< In elements.
};

/// For `from_dlpack`.
struct ImportOptions {
  bool any_strides = false;  ///< Takes any strides that are not negative, and not only dense rows.
};

/// For `to_dlpack`.
struct ExportOptions {
  std::optional<std::vector<std::int64_t>> shape{};  ///< By default, one dimension.
  std::vector<std::int64_t> strides{};               ///< In elements. By default, dense rows.
};

#ifdef DLPACK_MAJOR_VERSION
/// The kind of tensor that `to_dlpack` gives by default: versioned, where dlpack.h has it.
using ManagedTensor = DLManagedTensorVersioned;
#else
using ManagedTensor = DLManagedTensor;
#endif

namespace detail {

template <class Managed>
concept Versioned = requires(Managed tensor) { tensor.version; };

template <class Managed>
concept AnyManagedTensor = std::same_as<Managed, DLManagedTensor> || std::same_as<Managed, ManagedTensor>;

inline constexpr std::uint64_t read_only_flag = 1;

/// All that an exported tensor owns.
template <class Managed>
struct Exported {
  Managed managed{};
  ExportedMemory memory;
};

}  // namespace detail

/// Takes over `managed`, whose contents must be ready in the order of `stream`: give `stream.native()` to the
/// producer's `__dlpack__`. A read-only tensor needs a const `T`. Does not block. Throws ArgumentError for the wrong
/// version, type, device or strides, and the tensor is then still the caller's.
template <Element T, detail::AnyManagedTensor Managed>
[[nodiscard]] Tensor<T> from_dlpack(const Stream& stream, Managed* managed, ImportOptions options = {},
                                    detail::Where where = detail::Where::current()) {
  const detail::Call call{"from_dlpack", where};
  const auto refuse = [&](const std::string& reason) { throw ArgumentError(detail::message_for(call, reason)); };
  if (managed == nullptr) refuse("the tensor is null");
  if constexpr (detail::Versioned<Managed>) {
    if (managed->version.major != 1) {
      refuse("the tensor is of DLPack " + std::to_string(managed->version.major) + ", and Culvert reads DLPack 1");
    }
    if ((managed->flags & detail::read_only_flag) != 0 && !std::is_const_v<T>) {
      refuse("the tensor is read-only. Import it with a const element");
    }
  }
  const DLTensor& tensor = managed->dl_tensor;
  const detail::TensorFacts facts{.address = detail::to_address(tensor.data) + tensor.byte_offset,
                                  .device = {tensor.device.device_type, tensor.device.device_id},
                                  .type = {tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes},
                                  .dimensions = tensor.ndim,
                                  .shape = tensor.shape,
                                  .strides = tensor.strides};
  const auto give_back = [managed] {
    if (managed->deleter != nullptr) managed->deleter(managed);
  };
  auto [range, layout] = detail::import_tensor(stream.impl(), facts, type_of<std::remove_const_t<T>>(),
                                               options.any_strides, give_back, call);
  return {View<T>::over(std::move(range)), std::move(layout.shape), std::move(layout.strides)};
}

/// A tensor that shares `source` and keeps it alive. `consumer` is the stream on which it will be used, and is made to
/// wait for Culvert's work on `source`. When the tensor's deleter is called, what `consumer` has queued by then counts
/// as a use of `source`. Does not block. Throws ArgumentError for a shape that does not fit or an element that is no
/// number. `to_dlpack<DLManagedTensor>` gives an unversioned tensor, which cannot be read-only.
template <detail::AnyManagedTensor Managed = ManagedTensor, DeviceRange R>
  requires detail::Versioned<Managed> || WritableDeviceRange<R>
[[nodiscard]] Managed* to_dlpack(const Stream& consumer, R&& source, const ExportOptions& options = {},
                                 detail::Where where = detail::Where::current()) {
  using Exported = detail::Exported<Managed>;
  const Use use{source, WritableDeviceRange<R> ? UseKind::write : UseKind::read};
  const detail::TensorLayout layout{options.shape.value_or(std::vector{static_cast<std::int64_t>(source.size())}),
                                    options.strides};
  auto* exported = new Exported{{}, {consumer.impl(), use, type_of<ValueOf<R>>(), layout, {"to_dlpack", where}}};

  detail::ExportedMemory& memory = exported->memory;
  Managed& managed = exported->managed;
  managed.dl_tensor = {.data = source.empty() ? nullptr : reinterpret_cast<void*>(source.address()),
                       .device = {static_cast<DLDeviceType>(memory.device.type), memory.device.id},
                       .ndim = static_cast<std::int32_t>(memory.layout.shape.size()),
                       .dtype = {memory.type.code, memory.type.bits, memory.type.lanes},
                       .shape = memory.layout.shape.data(),
                       .strides = memory.layout.strides.data(),
                       .byte_offset = 0};
  managed.manager_ctx = exported;
  managed.deleter = [](Managed* self) { delete static_cast<Exported*>(self->manager_ctx); };
  if constexpr (detail::Versioned<Managed>) {
    managed.version = {1, 0};
    managed.flags = WritableDeviceRange<R> ? 0 : detail::read_only_flag;
  }
  return &managed;
}

}  // namespace culvert
