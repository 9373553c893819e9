#include "device/scope.hpp"

#include <chrono>
#include <new>
#include <thread>

#include <culvert/error.hpp>

namespace culvert::detail {

void insist(FunctionRef<void()> step) {
  using namespace std::chrono_literals;
  for (const auto pause : {0ms, 1ms, 4ms}) {
    try {
      return step();
    } catch (const DriverError& error) {
      if (!may_pass(error.code())) throw;
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it may pass too
    }
    std::this_thread::sleep_for(pause);
  }
  step();
}

}  // namespace culvert::detail
