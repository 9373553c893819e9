#pragma once

#include <culvert/binary.hpp>

#include "memory/allocation.hpp"

namespace culvert::detail {

/// One module of the driver's. It is an Allocation of no bytes that each launch uses, so that graphs keep it alive and
/// it is unloaded only after its kernels have finished.
class LoadedCode final : public Allocation {
 public:
  /// Throws Unsupported if the device cannot run it.
  static Ref<LoadedCode> load(DeviceState& device, const Binary& binary);
  ~LoadedCode() override;

  [[nodiscard]] const Binary& binary() const noexcept { return binary_; }
  [[nodiscard]] CUmodule handle() const noexcept { return handle_; }

  /// The memory of one variable, which keeps this code loaded. Its uses come after the launches so far.
  [[nodiscard]] Ref<Allocation> variable(const VariableInfo& info);

  [[nodiscard]] Stall stall() const noexcept override { return {&device()}; }
  void free_while_idle() noexcept override { unload(); }

 private:
  void unload() noexcept;

  LoadedCode(DeviceState& device, Binary binary);

  Binary binary_;
  CUmodule handle_ = nullptr;
};

}  // namespace culvert::detail
