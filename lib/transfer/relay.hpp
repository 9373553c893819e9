#pragma once

#include <optional>

#include "transfer/ends.hpp"

namespace culvert::detail {

/// Queues a copy between the device and the host's memory, or within the host's, that the host takes part in only when
/// the stream gets there, and that can be stopped until then. Nothing if there is no pinned memory to pass it through.
[[nodiscard]] std::optional<Pending> start_relay(Queue& queue, const Route& route, const End& source, const End& target,
                                                 const Background& background, const Call& call);

}  // namespace culvert::detail
