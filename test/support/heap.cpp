#include "support/heap.hpp"

#include <malloc.h>

#include <atomic>
#include <cstdlib>
#include <new>
#include <utility>

#include "support/platform.hpp"

#if defined(__SANITIZE_THREAD__)
#define CULVERT_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define CULVERT_THREAD_SANITIZER
#endif
#endif

namespace culvert::test {
namespace {

constinit thread_local std::size_t allocations_made = 0;
constinit thread_local std::size_t doomed_allocation = 0;
constinit std::atomic<std::int64_t> bytes_in_use = 0;

[[maybe_unused]] void* watched_allocate(std::size_t size, std::size_t alignment) {
  const bool watched = !inside_model();
  if (watched && ++allocations_made == doomed_allocation) throw std::bad_alloc();
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment, alignof(std::max_align_t)), size) != 0) throw std::bad_alloc();
  if (watched) bytes_in_use += static_cast<std::int64_t>(malloc_usable_size(memory));
  return memory;
}

[[maybe_unused]] void* watched_allocate_or_null(std::size_t size, std::size_t alignment) noexcept {
  try {
    return watched_allocate(size, alignment);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

[[maybe_unused]] void watched_free(void* memory) {
  if (!inside_model()) bytes_in_use -= static_cast<std::int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

}  // namespace

void skip_unless_heap_is_watched() {
#ifdef CULVERT_THREAD_SANITIZER
  SKIP("needs the tests' own operator new");
#endif
}

std::size_t heap_allocations() { return allocations_made; }

std::int64_t heap_bytes() { return bytes_in_use; }

void fail_allocation(std::size_t nth) { doomed_allocation = allocations_made + nth; }

bool stop_failing_allocations() {
  const std::size_t doomed = std::exchange(doomed_allocation, 0);
  return doomed != 0 && doomed <= allocations_made;
}

}  // namespace culvert::test

#ifndef CULVERT_THREAD_SANITIZER
// Every form, since AddressSanitizer would otherwise pair its own with ours.
// clang-format off
#define CULVERT_REPLACE(New, Delete) \
  void* operator New(std::size_t n) { return culvert::test::watched_allocate(n, 1); } \
  void* operator New(std::size_t n, std::align_val_t a) { return culvert::test::watched_allocate(n, std::size_t(a)); } \
  void* operator New(std::size_t n, const std::nothrow_t&) noexcept { \
    return culvert::test::watched_allocate_or_null(n, 1); \
  } \
  void operator Delete(void* p) noexcept { culvert::test::watched_free(p); } \
  void operator Delete(void* p, std::size_t) noexcept { culvert::test::watched_free(p); } \
  void operator Delete(void* p, std::align_val_t) noexcept { culvert::test::watched_free(p); } \
  void operator Delete(void* p, std::size_t, std::align_val_t) noexcept { culvert::test::watched_free(p); }
CULVERT_REPLACE(new, delete)
CULVERT_REPLACE(new[], delete[])
// clang-format on
#endif
