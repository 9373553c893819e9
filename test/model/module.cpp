#include "model/module.hpp"

#include <cstring>

#include "model/capture.hpp"

namespace culvert::model {
namespace {

constexpr unsigned warp = 32;

/// Registers are dealt out by the warp, in units of 256, from four equal files.
unsigned warps_by_registers(unsigned registers) {
  const auto file = static_cast<std::size_t>(attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)) / 4;
  return static_cast<unsigned>(file / round_up(std::size_t{std::max(registers, 1U)} * warp, 256) * 4);
}

BlockPointer place(Device& device, const CubinVariable& variable) {
  BlockPointer block = allocate(device, MemoryKind::variable, variable.size);
  block->storage = std::make_unique<Storage>(variable.size);
  std::byte* bytes = block->storage->at(0, variable.size);
  std::memset(bytes, 0, variable.size);
  if (variable.initial != nullptr) std::memcpy(bytes, variable.initial, variable.size);
  return block;
}

void remove(Module& module) {
  for (const auto& [symbol, block] : module.variables) {
    deallocate(block);
    block->end();
  }
  for (CUfunction function : module.functions) handles<Function>().remove(function);
  module.unloaded = true;
  handles<Module>().remove(module.handle);
}

std::shared_ptr<Module> module_at(CUmodule handle) {
  std::shared_ptr<Module> module = handles<Module>().at(handle);
  if (module->device != &current_device()) misuse(CUDA_ERROR_INVALID_HANDLE, "wrong context: the module is of another");
  return module;
}

}  // namespace

unsigned Function::largest_block() const {
  const unsigned threads = std::min(1024U, warps_by_registers(code.registers) * warp);
  return code.launch_bound == 0 ? threads : std::min(threads, code.launch_bound);
}

int Function::resident_blocks(unsigned threads, std::size_t shared_bytes) const {
  if (threads > largest_block() || shared_bytes > dynamic_shared_limit) return 0;
  const std::size_t shared = round_up(
      shared_bytes + code.static_shared_bytes + attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK), 128);
  const unsigned warps = std::min(64U, warps_by_registers(code.registers));
  return std::min({attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
                   attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / static_cast<int>(shared),
                   static_cast<int>(warps / ((threads + warp - 1) / warp))});
}

void Function::load() {
  if (!loaded) wait_for_device(*module->device, Promise::none);
  loaded = true;
}

std::shared_ptr<Function> function_at(CUfunction handle) {
  std::shared_ptr<Function> function = handles<Function>().at(handle);
  function->module->device->require_usable();
  return function;
}

void destroy_modules(Device& device) {
  for (const auto& module : handles<Module>().all()) {
    if (module->device == &device) remove(*module);
  }
}

CUresult api::ModuleLoadData(CUmodule* handle, const void* image) {
  Device& device = current_device();
  const std::vector<std::byte> assembled = assemble(image);
  const Cubin cubin = read_cubin(assembled.empty() ? image : assembled.data());
  stall_device(device);
  const auto module = handles<Module>().add();
  module->device = &device;
  for (const CubinVariable& variable : cubin.variables) module->variables[variable.symbol] = place(device, variable);
  for (const CubinKernel& kernel : cubin.kernels) {
    const auto function = handles<Function>().add();
    function->module = module;
    function->code = kernel;
    function->name = &source_name(kernel.symbol);
    function->dynamic_shared_limit =
        attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK) - kernel.static_shared_bytes;
    module->functions.push_back(function->handle);
  }
  *handle = module->handle;
  return CUDA_SUCCESS;
}

CUresult api::ModuleLoadDataEx(CUmodule* handle, const void* image, unsigned /*options*/, CUjit_option* /*names*/,
                               void** /*values*/) {
  return ModuleLoadData(handle, image);
}

CUresult api::ModuleUnload(CUmodule handle) {
  const auto module = module_at(handle);
  unsafe_during_capture();
  remove(*module);  // first, so that work which still needs it is caught
  wait_for_device(*module->device, Promise::none);
  return CUDA_SUCCESS;
}

CUresult api::ModuleGetFunction(CUfunction* handle, CUmodule module, const char* symbol) {
  for (CUfunction candidate : module_at(module)->functions) {
    const auto function = function_at(candidate);
    if (function->code.symbol != symbol) continue;
    function->load();
    *handle = candidate;
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult api::ModuleGetGlobal(CUdeviceptr* address, std::size_t* size, CUmodule handle, const char* symbol) {
  const auto module = module_at(handle);
  const auto variable = module->variables.find(symbol);
  require(variable != module->variables.end(), CUDA_ERROR_NOT_FOUND);
  give(address, variable->second->address);
  give(size, variable->second->size);
  return CUDA_SUCCESS;
}

CUresult api::ModuleGetFunctionCount(unsigned* functions, CUmodule module) {
  give(functions, module_at(module)->functions.size());
  return CUDA_SUCCESS;
}

CUresult api::ModuleEnumerateFunctions(CUfunction* functions, unsigned room, CUmodule handle) {
  const auto module = module_at(handle);
  std::copy_n(module->functions.begin(), std::min<std::size_t>(room, module->functions.size()), functions);
  return CUDA_SUCCESS;
}

CUresult api::FuncLoad(CUfunction function) {
  function_at(function)->load();
  return CUDA_SUCCESS;
}

CUresult api::FuncGetName(const char** symbol, CUfunction function) {
  *symbol = function_at(function)->code.symbol.c_str();
  return CUDA_SUCCESS;
}

CUresult api::FuncGetAttribute(int* value, CUfunction_attribute which, CUfunction handle) {
  const auto function = function_at(handle);
  const CubinKernel& code = function->code;
  const std::map<CUfunction_attribute, unsigned> values{
      {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function->largest_block()},
      {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, code.static_shared_bytes},
      {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, code.local_bytes},
      {CU_FUNC_ATTRIBUTE_NUM_REGS, code.registers},
      {CU_FUNC_ATTRIBUTE_PTX_VERSION, 90},
      {CU_FUNC_ATTRIBUTE_BINARY_VERSION, 90},
      {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function->dynamic_shared_limit},
      {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, code.required_cluster[0]},
      {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, code.required_cluster[1]},
      {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, code.required_cluster[2]},
      {CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, function->large_clusters}};
  give(value, values.contains(which) ? values.at(which) : 0);
  return CUDA_SUCCESS;
}

CUresult api::FuncSetAttribute(CUfunction handle, CUfunction_attribute which, int value) {
  const auto function = function_at(handle);
  if (which == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) function->large_clusters = value != 0;
  if (which != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return CUDA_SUCCESS;
  const int most = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  require(value >= 0 && value <= most - static_cast<int>(function->code.static_shared_bytes));
  function->dynamic_shared_limit = value;
  return CUDA_SUCCESS;
}

CUresult api::FuncGetParamInfo(CUfunction handle, std::size_t index, std::size_t* offset, std::size_t* size) {
  const auto function = function_at(handle);
  require(index < function->code.parameters.size());
  give(offset, function->code.parameters[index].offset);
  give(size, function->code.parameters[index].size);
  return CUDA_SUCCESS;
}

CUresult api::OccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                        std::size_t shared_bytes) {
  current_device();
  require(threads > 0);
  *blocks = function_at(function)->resident_blocks(threads, shared_bytes);
  return CUDA_SUCCESS;
}

}  // namespace culvert::model
