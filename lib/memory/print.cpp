#include <ostream>

#include <culvert/memory.hpp>

#include "memory/pool_state.hpp"
#include "support/text.hpp"

namespace culvert {

std::ostream& operator<<(std::ostream& out, MemoryKind kind) {
  switch (kind) {
    case MemoryKind::pooled:
      return out << "pooled";
    case MemoryKind::plain:
      return out << "plain";
    case MemoryKind::managed:
      return out << "managed";
    case MemoryKind::pinned:
      return out << "pinned";
  }
  return out;
}

std::ostream& operator<<(std::ostream& out, SliceState state) {
  switch (state) {
    case SliceState::released:
      return out << "released";
    case SliceState::busy:
      return out << "busy";
    case SliceState::idle:
      return out << "idle";
  }
  return out;
}

std::ostream& operator<<(std::ostream& out, const MemoryStats& stats) {
  return out << detail::text(stats.in_use, " bytes in use (peak ", stats.peak, "), ", stats.cached, " cached, ",
                             stats.reserved, " reserved");
}

std::ostream& operator<<(std::ostream& out, const Pool& pool) {
  if (!pool) return out << "Pool(default)";
  return out << detail::text("Pool(", pool.impl().get(), ", device ", pool.impl()->device().ordinal(), ')');
}

}  // namespace culvert
