#pragma once

#include <span>

#include <culvert/detail/inline_vector.hpp>

#include "schedule/operation.hpp"

namespace culvert::detail {

using Accesses = InlineVector<Access, 40>;

/// Adds the access of a kernel on `device` to `range`, which is checked to be held and within reach.
[[gnu::always_inline]] inline void add_access(Accesses& accesses, const Range& range, UseKind kind, DeviceState& device,
                                              const Call& call) {
  if (range.empty()) [[unlikely]]
    return range.require_held(call);
  range.allocation()->require_reachable(device, call);
  accesses.push_back(access_to(range, kind));
}

}  // namespace culvert::detail
