#pragma once

#include <cuda.h>

#include <cstddef>
#include <map>
#include <string>

namespace culvert::model {

/// The call that is to fail.
struct PlannedFailure {
  std::size_t calls_left = 0;
  CUresult error = CUDA_SUCCESS;
  std::string name;
  bool happened = false;
};

std::map<std::string, std::size_t> take_call_counts();

/// Stops all work, and fails the process if a violation has not been taken.
void shut_down_at_exit();

/// Reads CULVERT_MODEL, once.
void configure();

}  // namespace culvert::model
