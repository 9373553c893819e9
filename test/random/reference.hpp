#pragma once

#include <bitset>

#include "random/program.hpp"

namespace culvert::test::random {

struct Expected {
  Seen seen;
  /// For each `held` in turn, the streams that must finish at the end of its body, with its gate still closed.
  std::vector<std::bitset<stream_count>> free_streams;
};

/// Runs the program on the host, one instruction after another.
Expected run_on_host(const Program& program);

}  // namespace culvert::test::random
