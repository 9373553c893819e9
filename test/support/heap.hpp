#pragma once

// The tests' own `operator new`. What the model driver allocates is left out of everything here.

#include <cstddef>
#include <cstdint>

namespace culvert::test {

/// ThreadSanitizer keeps `operator new` to itself.
void skip_unless_heap_is_watched();

/// How many allocations this thread has made.
std::size_t heap_allocations();

/// Bytes in use by all threads, from an arbitrary zero.
std::int64_t heap_bytes();

/// Makes this thread's `nth` allocation from now, counting from 1, throw `std::bad_alloc`.
void fail_allocation(std::size_t nth);
/// Calls off `fail_allocation`. True if the allocation was reached.
bool stop_failing_allocations();

}  // namespace culvert::test
