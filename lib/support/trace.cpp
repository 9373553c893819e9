#include "support/trace.hpp"

#include <nvtx3/nvToolsExtCuda.h>

#include <string>

#include "support/text.hpp"

namespace culvert::detail {

namespace {

/// Null where no tool listens.
nvtxDomainHandle_t trace_domain() noexcept {
  static auto* const domain = nvtxDomainCreateA("Culvert");
  return domain;
}

}  // namespace

bool find_profiler() noexcept { return trace_domain() != nullptr; }

void TraceRange::push(std::string_view what, std::string_view detail) {
  const std::string message = text(what, detail.empty() ? "" : " ", detail);
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = sizeof attributes;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = message.c_str();
  nvtxDomainRangePushEx(trace_domain(), &attributes);
}

void TraceRange::pop() noexcept { nvtxDomainRangePop(trace_domain()); }

void name_for_profiler(CUstream stream, std::string_view name) { nvtxNameCuStreamA(stream, std::string(name).c_str()); }

}  // namespace culvert::detail
