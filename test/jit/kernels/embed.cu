// Compiled into the tests by `culvert embed`. Its text must come through as it is.
#include "../kernels/shapes.hpp"

static_assert(sizeof(R"x(\n )" é1 ??/)x") == 14);

__global__ void embedded(shapes::Inner, EXTRA) {}
