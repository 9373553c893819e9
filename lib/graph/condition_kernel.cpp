#include "graph/condition_kernel.hpp"

#include <span>

namespace culvert::detail {

// It does this:
//   count = again ? progress->iterations + 1 : 0;
//   if (progress) *progress = {count, *flag != 0};
//   cudaGraphSetConditional(handle, *flag != 0 && count < limit);
constinit const BuiltinKernel condition_kernel{"culvert_test_condition", R"(
.version 7.0
.target sm_52
.address_size 64

.extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);

.visible .entry culvert_test_condition(
  .param .u64 handle_in, .param .u64 flag_in, .param .u64 progress_in, .param .u64 limit_in, .param .u64 again_in)
{
  .reg .pred %set, %counts, %again, %go;
  .reg .b32 %value;
  .reg .b64 %handle, %flag, %progress, %limit, %count, %word;

  ld.param.u64 %handle, [handle_in];
  ld.param.u64 %flag, [flag_in];
  ld.param.u64 %progress, [progress_in];
  ld.param.u64 %limit, [limit_in];
  ld.param.u64 %word, [again_in];
  setp.ne.u64 %again, %word, 0;
  setp.ne.u64 %counts, %progress, 0;

  mov.u64 %count, 0;
  @%again ld.global.u64 %count, [%progress];
  ld.volatile.global.u32 %value, [%flag];
  add.u64 %count, %count, %word;
  setp.ne.u32 %set, %value, 0;
  selp.u64 %word, 1, 0, %set;
  @%counts st.global.u64 [%progress], %count;
  @%counts st.global.u64 [%progress+8], %word;

  setp.lt.and.u64 %go, %count, %limit, %set;
  selp.u32 %value, 1, 0, %go;
  {
    .param .b64 handle_out;
    .param .b32 value_out;
    st.param.b64 [handle_out], %handle;
    st.param.b32 [value_out], %value;
    call.uni cudaGraphSetConditional, (handle_out, value_out);
  }
  ret;
}
)"};

ConditionTest::ConditionTest(const Condition& condition, CUgraphConditionalHandle handle, When when) noexcept
    : condition_(condition),
      arguments_{handle, condition.flag, condition.progress, condition.limit, when == When::again ? 1U : 0U} {
  for (std::size_t index = 0; index < arguments_.size(); ++index) parameters_[index] = &arguments_[index];
}

KernelCall ConditionTest::call() noexcept {
  return {condition_.kernel, condition_.kernel_serial, condition_kernel.name, {}, std::as_bytes(std::span(arguments_)),
          parameters_};
}

}  // namespace culvert::detail
