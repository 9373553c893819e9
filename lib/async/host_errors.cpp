#include "async/host_errors.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

namespace culvert::detail {

namespace {

struct HostError {
  Audience audience;
  std::exception_ptr error;
};

struct HostErrors {
  std::mutex mutex;
  std::vector<HostError> waiting;
};

constinit std::atomic<bool> any_host_error{false};

}  // namespace

void post_host_error(const Audience& audience, std::exception_ptr error) noexcept {
  quietly([&] {
    auto& errors = immortal<HostErrors>();
    const std::lock_guard lock(errors.mutex);
    if (std::ranges::count(errors.waiting, audience, &HostError::audience) > 0) return;
    errors.waiting.push_back({audience, std::move(error)});
    any_host_error = true;
  });
}

void rethrow_host_error(const Audience& listener) {
  if (!any_host_error) [[likely]]
    return;
  auto& errors = immortal<HostErrors>();
  std::unique_lock lock(errors.mutex);
  const auto found = std::ranges::find_if(errors.waiting, [&](const HostError& waiting) {
    const Audience& audience = waiting.audience;
    return audience.device == listener.device && (!audience.stream || !listener.stream || audience == listener);
  });
  if (found == errors.waiting.end()) return;
  const std::exception_ptr error = found->error;
  errors.waiting.erase(found);
  any_host_error = !errors.waiting.empty();
  lock.unlock();
  std::rethrow_exception(error);
}

}  // namespace culvert::detail
