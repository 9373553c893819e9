// An NVTX tool that prints what it is told.

#define NVTX_NO_IMPL
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>

namespace {

nvtxDomainHandle_t create_domain(const char* name) {
  static int domain = 0;
  std::printf("<domain %s>", name);
  return reinterpret_cast<nvtxDomainHandle_t>(&domain);
}

int push_range(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* attributes) {
  return std::printf("<push %s>", attributes->message.ascii);
}

int pop_range(nvtxDomainHandle_t /*domain*/) { return std::printf("<pop>"); }

void name_stream(CUstream /*stream*/, const char* name) { std::printf("<stream %s>", name); }

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  const auto hook = [&](NvtxCallbackModule module, int id, auto* function) {
    NvtxFunctionTable table = nullptr;
    unsigned size = 0;
    callbacks->GetModuleFunctionTable(module, &table, &size);
    *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  };
  hook(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateA, create_domain);
  hook(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx, push_range);
  hook(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePop, pop_range);
  hook(NVTX_CB_MODULE_CUDA, NVTX_CBID_CUDA_NameCuStreamA, name_stream);
  return 1;
}
