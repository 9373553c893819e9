#pragma once

#include <cstdint>

#include "schedule/queue.hpp"

namespace culvert::detail {

/// `Stream::loop_while`. Returns the memory of its LoopProgress.
Range loop_while(Queue& queue, const Range& flag, FunctionRef<void()> body, std::uint64_t limit, const Call& call);

/// `Stream::run_if`.
void run_if(Queue& queue, const Range& flag, FunctionRef<void()> body, const Call& call);

}  // namespace culvert::detail
