#include <culvert/error.hpp>

#include <cuda.h>

#include <utility>

namespace culvert {

OutOfMemory::OutOfMemory(const std::string& message) : DriverError(message, CUDA_ERROR_OUT_OF_MEMORY) {}

CompileError::CompileError(const std::string& message, std::string log)
    : Error(message), log_(std::make_shared<const std::string>(std::move(log))) {}

}  // namespace culvert
