#pragma once

// These cases call the driver directly. Most run on the model and on a GPU alike, which keeps the model honest.

#include <array>
#include <vector>

#include "support/harness.hpp"

namespace culvert::test {

/// A current context, the test kernels and two streams. It frees what its functions make.
class Bare {
 public:
  static constexpr std::size_t n = 256;
  static constexpr std::size_t bytes = n * sizeof(int);

  Bare() { raw().ModuleLoadData(&module, kernel_binary().image().data()); }
  Bare(const Bare&) = delete;
  Bare& operator=(const Bare&) = delete;

  ~Bare() {
    raw().CtxSynchronize.unchecked();
    for (CUgraphExec executable : executables_) raw().GraphExecDestroy.unchecked(executable);
    for (CUgraph graph : graphs_) raw().GraphDestroy.unchecked(graph);
    for (CUevent event : events_) raw().EventDestroy.unchecked(event);
    for (const CUdeviceptr address : allocations_) raw().MemFree.unchecked(address);
    raw().ModuleUnload.unchecked(module);
  }

  [[nodiscard]] CUfunction function(const char* name) const {
    CUfunction found = nullptr;
    raw().ModuleGetFunction(&found, module, name);
    return found;
  }

  /// `n` ints.
  CUdeviceptr array() {
    raw().MemAlloc(&allocations_.emplace_back(), bytes);
    return allocations_.back();
  }

  CUevent event_on(CUstream stream, unsigned flags = CU_EVENT_DISABLE_TIMING) {
    raw().EventCreate(&events_.emplace_back(), flags);
    raw().EventRecord(events_.back(), stream);
    return events_.back();
  }

  void order(CUstream first, CUstream second) { raw().StreamWaitEvent(second, event_on(first), 0); }

  template <class... Arguments>
  void launch(const char* name, CUstream stream, Arguments... arguments) const {
    std::array<void*, sizeof...(Arguments)> pointers{&arguments...};
    raw().LaunchKernel(function(name), 1, 1, 1, n, 1, 1, 0, stream, pointers.data(), nullptr);
  }

  static std::vector<int> download(CUdeviceptr address, CUstream stream) {
    std::vector<int> values(n);
    raw().MemcpyDtoHAsync(values.data(), address, bytes, stream);
    raw().StreamSynchronize(stream);
    return values;
  }

  CUgraph new_graph() {
    raw().GraphCreate(&graphs_.emplace_back(), 0);
    return graphs_.back();
  }

  /// Keeps the graph, if there is one, as `captured`.
  CUresult end_capture(CUstream stream) {
    captured = nullptr;
    const CUresult result = raw().StreamEndCapture.unchecked(stream, &captured);
    if (result == CUDA_SUCCESS) graphs_.push_back(captured);
    return result;
  }

  CUgraphExec instantiate(CUgraph graph) {
    CUgraphExec executable = nullptr;
    raw().GraphInstantiateWithFlags(&executable, graph, 0);
    return executables_.emplace_back(executable);
  }

  /// The model must have noticed what the case has just done wrong.
  static void expect_violation(const std::string& words) {
    if (on_model()) CHECK_THAT(take_violations(), Catch::Matchers::ContainsSubstring(words));
  }

  RawContext context;
  CUmodule module = nullptr;
  CUgraph captured = nullptr;
  RawStream a;
  RawStream b;

 private:
  std::vector<CUdeviceptr> allocations_;
  std::vector<CUevent> events_;
  std::vector<CUgraph> graphs_;
  std::vector<CUgraphExec> executables_;
};

}  // namespace culvert::test
