#pragma once

#include "model/cubin.hpp"
#include "model/handles.hpp"
#include "model/memory.hpp"

namespace culvert::model {

struct Module {
  using Handle = CUmodule;
  static constexpr const char* kind = "modules";
  static constexpr std::size_t reuse_delay = 4;

  CUmodule handle = nullptr;
  Device* device = nullptr;
  bool unloaded = false;
  std::vector<CUfunction> functions;
  std::map<std::string, BlockPointer> variables;
};

struct Function {
  using Handle = CUfunction;
  static constexpr const char* kind = "functions";
  static constexpr std::size_t reuse_delay = 64;

  [[nodiscard]] unsigned largest_block() const;
  [[nodiscard]] int resident_blocks(unsigned threads, std::size_t shared_bytes) const;

  /// Code is loaded on first need, which waits for the device.
  void load();

  CUfunction handle = nullptr;
  std::shared_ptr<Module> module;
  CubinKernel code;
  const std::string* name = nullptr;
  bool loaded = false;
  unsigned dynamic_shared_limit = 0;
  bool large_clusters = false;
};

std::shared_ptr<Function> function_at(CUfunction handle);

}  // namespace culvert::model
