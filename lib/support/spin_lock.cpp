#include "support/spin_lock.hpp"

#include <chrono>
#include <thread>

#include "support/process.hpp"

namespace culvert::detail {

void SpinLock::lock_contended() noexcept {
  // Its holder is a thread that the child does not have. The caller is about to be told of the fork.
  if (process_phase == ProcessPhase::forked) return;
  Backoff backoff;
  while (locked_.load(std::memory_order_relaxed) || locked_.exchange(true, std::memory_order_acquire)) backoff.pause();
}

void Backoff::pause() noexcept {
  constexpr unsigned spins = 128;
  constexpr unsigned yields = 128;
  if (rounds_ >= spins + yields) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  } else if (++rounds_ > spins) {
    std::this_thread::yield();
  } else {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
}

}  // namespace culvert::detail
