// Memory and work that come from, or go to, other code.

#include <atomic>
#include <stdexcept>

#include "support/harness.hpp"

using namespace culvert;
using namespace culvert::test;

namespace {

struct Neighbour : Fixture {
  static constexpr std::size_t n = 256;

  static CUdeviceptr allocate() {
    CUdeviceptr address = 0;
    raw().MemAlloc(&address, n * sizeof(int));
    return address;
  }

  RawContext current;
};

}  // namespace

TEST_CASE_METHOD(Neighbour, "A pointer borrowed twice has one history, and stays the caller's") {
  const CUdeviceptr address = allocate();
  {
    Gate gate(a, kernels);
    a.fill(a.borrow<int>(address, n), 1);
    const View<int> again = b.borrow<int>(address + 4, n - 1);
    b.launch(kernels.add, elements(n - 1), again, again, n - 1);
    CHECK(gate.holds(b));
    gate.open();
    CHECK(all_are(b.download(again), 2));
  }
  context.synchronize();
  CHECK(raw().MemFree.unchecked(address) == CUDA_SUCCESS);
}

TEST_CASE_METHOD(Neighbour, "A borrowed pointer into a Slice shares its history") {
  Slice<int> x = a.alloc_zeros<int>(n);
  Gate gate(a, kernels);
  a.fill(x, 3);
  const Slice<int> seen = b.clone(b.borrow(x.data() + 1, 10));
  CHECK(gate.holds(b));
  gate.open();
  CHECK(all_are(b.download(seen), 3));
}

TEST_CASE_METHOD(Neighbour, "Borrowed memory holds what foreign work on its stream leaves in it") {
  const CUdeviceptr address = allocate();
  raw().MemsetD32Async(address, 6, n, a.native());
  CHECK(all_are(b.download(a.adopt<int>(address, n)), 6));
}

TEST_CASE_METHOD(Neighbour, "An adopted pointer's deleter runs once, after its last use") {
  std::atomic<int> deleted = 0;
  Slice<int> x = a.adopt<int>(allocate(), n, [&](CUdeviceptr address) {
    const RawContext own;
    raw().MemFree(address);
    ++deleted;
  });
  Gate gate(b, kernels);
  b.fill(x, 1);
  x.reset();
  CHECK(gate.holds(b));
  CHECK(deleted == 0);
  gate.open();
  context.synchronize();
  CHECK(deleted == 1);
}

TEST_CASE_METHOD(Neighbour, "Bad foreign pointers are refused, and stay the caller's") {
  const CUdeviceptr address = allocate();
  std::vector<int> host(n);
  Slice<int> x = a.alloc<int>(n);
  CHECK_REFUSED(a.borrow(host.data(), n), "upload");
  CHECK_REFUSED(a.borrow<int>(CUdeviceptr{0}, n), "null");
  CHECK_REFUSED(a.borrow<int>(address + 2, 1), "aligned");
  CHECK_REFUSED(a.adopt<int>(address, n << 20), "past the end");
  CHECK_REFUSED(a.adopt<int>(address + 4, 1), "start");
  CHECK_REFUSED(a.adopt(x.data(), n), "already belongs");
  context.synchronize();
  CHECK(raw().MemFree.unchecked(address) == CUDA_SUCCESS);
}

TEST_CASE_METHOD(Neighbour, "Released memory is the caller's, in the order of its stream") {
  const MemoryKind kind = GENERATE(MemoryKind::pooled, MemoryKind::plain, MemoryKind::managed);
  Slice<int> x = a.alloc<int>(n, {.kind = kind});
  b.fill(x, 5);
  {
    const View<int> sharing = x.view();
    CHECK_REFUSED(x.release(), "share");
    CHECK(x.valid());
  }
  const auto address = reinterpret_cast<CUdeviceptr>(x.release());
  CHECK_FALSE(x.valid());
  CHECK(a.alloc_zeros<int>(n, {.kind = kind}).address() != address);
  std::vector<int> host(n);
  raw().MemcpyDtoHAsync(host.data(), address, n * sizeof(int), a.native());
  a.synchronize();
  CHECK(all_are(host, 5));
  context.trim();
  CHECK(raw().MemFree.unchecked(address) == CUDA_SUCCESS);
}

TEST_CASE_METHOD(Neighbour, "Freeing on a stream covers foreign work there") {
  Slice<int> x = a.alloc_filled<int>(n, 1);
  Slice<int> seen = b.alloc<int>(n);
  b.join(a);
  Gate gate(b.native(), kernels.spin.native());
  raw().MemcpyDtoDAsync(seen.address(), x.address(), x.size_bytes(), b.native());
  b.free(std::move(x));
  const Slice<int> next = a.alloc_zeros<int>(n);
  gate.open();
  CHECK(all_are(b.download(seen), 1));
}

TEST_CASE_METHOD(Fixture, "External work is ordered by its uses, with the context current") {
  Slice<int> x = a.alloc<int>(64);
  Slice<int> y = c.alloc<int>(64);
  const bool throws = GENERATE(false, true);
  Gate gate(a, kernels);
  a.fill(x, 7);
  const auto copy = [&] {
    return b.external({reads(x), writes(y)}, [&](CUstream stream) {
      raw().MemcpyDtoDAsync(y.address(), x.address(), x.size_bytes(), stream);
      if (throws) throw std::domain_error("from the body");
      return current_context();
    });
  };
  if (throws) {
    CHECK_THROWS_AS(copy(), std::domain_error);
  } else {
    CHECK(copy() == context.native());
  }
  CHECK(current_context() == nullptr);
  a.fill(x, 8);
  CHECK(gate.holds(b));
  gate.open();
  CHECK(all_are(c.download(y), 7));
}

TEST_CASE_METHOD(Fixture, "The body of external work may use Culvert on the same stream") {
  Slice<int> x = a.alloc<int>(64);
  a.external({writes(x)}, [&](CUstream stream) {
    const Slice<int> scratch = a.alloc_filled<int>(64, 2);
    raw().MemcpyDtoDAsync(x.address(), scratch.address(), x.size_bytes(), stream);
  });
  CHECK(all_are(b.download(x), 2));
}
