#pragma once

#include "model/driver.hpp"

namespace culvert::model {

/// The same copy, with each array as the device memory that holds its rows.
CUDA_MEMCPY3D without_arrays(CUDA_MEMCPY3D copy);

/// Where the texels of a texture or surface object are, for a running kernel. One that is gone abandons the step.
CUdeviceptr texels_of(std::uint64_t object);

}  // namespace culvert::model
