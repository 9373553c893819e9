#pragma once

#include "schedule/queue.hpp"

namespace culvert::detail {

/// The bytes of `count` elements. Throws ArgumentError if no allocation could hold them.
std::size_t allocation_size(std::size_t count, Layout layout, const Call& call);

/// Makes the first contents of `fresh` part of its allocation, which even unordered uses wait for.
void complete_birth(Queue& queue, const Range& fresh);

/// Leaves `allocation` to its only owner's caller, with its home stream ordered after every use.
void hand_over(Allocation& allocation, const Call& call);

}  // namespace culvert::detail
