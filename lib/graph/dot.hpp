#pragma once

#include <string>

#include "graph/program.hpp"

namespace culvert::detail {

/// `program` in Graphviz's language. The modules of its kernels must be alive.
std::string to_dot(const Program& program);

}  // namespace culvert::detail
