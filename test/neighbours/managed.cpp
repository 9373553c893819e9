#include "support/harness.hpp"

using namespace culvert;
using namespace culvert::test;

namespace {

struct Managed : Fixture {
  Slice<int> x = a.alloc_filled<int>(1 << 14, 3, {.kind = MemoryKind::managed});

  [[nodiscard]] int hint(CUmem_range_attribute which) const {
    const RawContext current;
    int value = 0;
    raw().MemRangeGetAttribute(&value, sizeof value, which, x.address(), x.size_bytes());
    return value;
  }
};

}  // namespace

TEST_CASE_METHOD(Managed, "A prefetch goes where it is told, after the writes of other streams") {
  b.prefetch(x);
  b.synchronize();
  CHECK(hint(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION) == 0);
  a.fill(x, 4);
  b.prefetch(x, Place::host);
  b.synchronize();
  CHECK(hint(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION) == CU_DEVICE_CPU);
  CHECK(x.data()[100] == 4);
}

TEST_CASE_METHOD(Managed, "Advice reaches the driver, and can be taken back") {
  const auto [advice, attribute, given, taken_back] = GENERATE(table<Advice, CUmem_range_attribute, int, int>({
      {Advice::read_mostly, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 1, 0},
      {Advice::prefer_device, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, 0, CU_DEVICE_INVALID},
      {Advice::prefer_host, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, CU_DEVICE_CPU, CU_DEVICE_INVALID},
      {Advice::accessed_by_device, CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, 0, CU_DEVICE_INVALID},
      {Advice::accessed_by_host, CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, CU_DEVICE_CPU, CU_DEVICE_INVALID},
  }));
  a.advise(x, advice);
  CHECK(hint(attribute) == given);
  a.advise(x, advice, false);
  CHECK(hint(attribute) == taken_back);
}

TEST_CASE_METHOD(Managed, "Hints are only for managed memory, and do nothing for none") {
  const Slice<int> pooled = a.alloc<int>(4);
  CHECK_REFUSED(a.prefetch(pooled), "pooled", "MemoryKind::managed");
  CHECK_REFUSED(a.advise(pooled, Advice::read_mostly), "advise", "pooled");
  CHECK_NOTHROW(a.prefetch(x.slice(0, 0)));
  CHECK_NOTHROW(a.advise(Slice<int>(), Advice::read_mostly));
}

TEST_CASE_METHOD(Managed, "A prefetch leaves a capture valid") {
  const Graph graph = a.capture([&] {
    a.prefetch(x);
    a.fill(x, 8);
  });
  a.launch(graph);
  CHECK(all_are(a.download(x), 8));
}
