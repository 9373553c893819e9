// The elements that the host and the kernels share.
#pragma once

struct alignas(16) Body {
  float x, y, z, mass;
};

struct Vector {
  float x, y, z;
};
