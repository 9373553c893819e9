#pragma once

#include <functional>

#include "random/program.hpp"

namespace culvert::test::random {

/// Takes instructions out, and batches and gates from around their bodies, for as long as the program still `fails`.
Program shrink(Program program, const std::function<bool(const Program&)>& fails);

}  // namespace culvert::test::random
