#pragma once

#include "transfer/ends.hpp"

namespace culvert::detail {

/// False where a copy between ends of one size would change nothing. Throws ArgumentError if they overlap otherwise.
[[nodiscard]] bool has_work(const End& source, const End& target, const Call& call);

/// Queues a copy between ends that the GPU can reach. It does not block.
void queue_copy(Queue& queue, const Route& route, const End& source, const End& target, const Call& call);

}  // namespace culvert::detail
