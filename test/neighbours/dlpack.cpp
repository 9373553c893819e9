#include <atomic>
#include <complex>

#include <culvert/dlpack.hpp>

#include "support/harness.hpp"

using namespace culvert;
using namespace culvert::test;

namespace {

using Sizes = std::vector<std::int64_t>;

/// Another library: it has a stream, and a tensor of 4 by 6 ints in memory of its own.
struct Framework : Fixture {
  Framework() {
    raw().MemAlloc(&memory, 24 * sizeof(int));
    managed.dl_tensor = {reinterpret_cast<void*>(memory), {kDLCUDA, 0}, 2, {kDLInt, 32, 1}, shape.data(), nullptr, 0};
    managed.manager_ctx = this;
    managed.deleter = [](ManagedTensor* self) { ++static_cast<Framework*>(self->manager_ctx)->deleted; };
#ifdef DLPACK_MAJOR_VERSION
    managed.version = {1, 0};
#endif
  }
  Framework(const Framework&) = delete;
  Framework& operator=(const Framework&) = delete;
  ~Framework() {
    theirs = {};
    context.synchronize();
    raw().MemFree.unchecked(memory);
  }

  RawContext current;
  RawStream handle;
  Stream theirs = context.borrow_stream(handle);
  CUdeviceptr memory = 0;
  Sizes shape{4, 6};
  ManagedTensor managed{};
  DLTensor& tensor = managed.dl_tensor;
  std::atomic<int> deleted{0};
};

template <class Managed, class R>
constexpr bool exports = requires(Stream stream, R range) { to_dlpack<Managed>(stream, range); };
static_assert(exports<DLManagedTensor, View<int>> && !exports<DLManagedTensor, View<const int>>);

template <class T>
std::array<int, 3> exported_type(const Stream& stream) {
  ManagedTensor* managed = to_dlpack(stream, stream.alloc<T>(1));
  const DLDataType type = managed->dl_tensor.dtype;
  managed->deleter(managed);
  return {type.code, type.bits, type.lanes};
}

}  // namespace

TEST_CASE_METHOD(Framework, "An imported tensor follows its producer's work, and is given back after its last use") {
  Slice<int> seen = a.alloc<int>(24);
  Gate gate(handle, kernels.spin.native());
  raw().MemsetD32Async(memory, 7, 24, handle);
  {
    const Tensor<int> imported = from_dlpack<int>(theirs, &managed);
    CHECK(imported.view.address() == memory);
    CHECK(imported.shape == shape);
    CHECK(imported.strides == Sizes{6, 1});
    a.copy(imported.view, seen);
  }
  CHECK(gate.holds(a));
  CHECK(deleted == 0);
  gate.open();
  CHECK(all_are(a.download(seen), 7));
  context.synchronize();
  CHECK(deleted == 1);
}

TEST_CASE_METHOD(Framework, "Offsets, scalars, empty tensors and strides that mean nothing are imported") {
  Sizes strides{99, 1};
  tensor.byte_offset = 8;
  tensor.strides = strides.data();
  shape[0] = 1;
  CHECK(from_dlpack<int>(theirs, &managed).view == theirs.borrow<int>(memory + 8, 6));
  tensor.ndim = 0;
  CHECK(from_dlpack<const int>(theirs, &managed).view.size() == 1);
  tensor = {nullptr, {kDLCUDA, 0}, 2, {kDLInt, 32, 1}, shape.data(), strides.data(), 0};
  shape[0] = 0;
  CHECK(from_dlpack<int>(theirs, &managed).view.empty());
  context.synchronize();
  CHECK(deleted == 3);
}

TEST_CASE_METHOD(Framework, "A strided tensor is imported only on request") {
  Sizes strides{1, 6};
  tensor.strides = strides.data();
  shape[0] = 3;
  shape[1] = 4;
  CHECK_REFUSED(from_dlpack<int>(theirs, &managed), "(1, 6)", "(3, 4)", "any_strides");
  const Tensor<int> columns = from_dlpack<int>(theirs, &managed, {.any_strides = true});
  CHECK(columns.view.size() == 21);
  CHECK(columns.strides == strides);
  strides[0] = -1;
  CHECK_REFUSED(from_dlpack<int>(theirs, &managed, {.any_strides = true}), "backwards");
}

TEST_CASE_METHOD(Framework, "A tensor that does not fit is refused by name, and stays the caller's") {
  const auto import = [&] { return from_dlpack<int>(theirs, &managed); };
  CHECK_REFUSED(from_dlpack<float>(theirs, &managed), "int32", "float32");
  CHECK_REFUSED(from_dlpack<int>(theirs, static_cast<ManagedTensor*>(nullptr)), "null");
  tensor.device = {kDLCPU, 0};
  CHECK_REFUSED(import(), "host's memory");
  tensor.device = {kDLROCM, 0};
  CHECK_REFUSED(import(), "type 10");
  tensor.device = {kDLCUDA, 1};
  CHECK_REFUSED(import(), "device 1", "device 0");
  tensor.device.device_id = 0;
  shape[0] = 1 << 24;
  CHECK_REFUSED(import(), "past the end");
  shape[0] = INT64_MAX;
  CHECK_REFUSED(import(), "can be counted");
  shape[0] = -4;
  CHECK_REFUSED(import(), "negative");
  tensor.shape = nullptr;
  CHECK_REFUSED(import(), "damaged");
  context.synchronize();
  CHECK(deleted == 0);
}

TEST_CASE_METHOD(Framework, "An export waits for Culvert's work, and later work waits for the consumer's") {
  Slice<int> x = a.alloc_zeros<int>(24);
  Slice<int> seen = a.alloc<int>(24);
  a.synchronize();
  Gate gate(a, kernels);
  a.fill(x, 1);
  ManagedTensor* exported = to_dlpack(theirs, x, {.shape = shape});
  CHECK(exported->dl_tensor.data == x.data());
  CHECK(Sizes(exported->dl_tensor.strides, exported->dl_tensor.strides + 2) == Sizes{6, 1});
  raw().MemsetD32Async(x.address(), 2, 24, handle);
  CHECK(gate.holds(handle));
  exported->deleter(exported);
  b.copy(x, seen);
  gate.open();
  CHECK(all_are(b.download(seen), 2));
}

TEST_CASE_METHOD(Framework, "Exported memory outlives its Slice and the consumer's queued work") {
  const std::size_t before = context.memory_stats().in_use;
  DLManagedTensor* exported = to_dlpack<DLManagedTensor>(theirs, a.alloc_filled<int>(24, 5));
  CHECK(context.memory_stats().in_use == before + 24 * sizeof(int));
  Gate gate(handle, kernels.spin.native());
  raw().MemcpyDtoDAsync(memory, reinterpret_cast<CUdeviceptr>(exported->dl_tensor.data), 24 * sizeof(int), handle);
  exported->deleter(exported);
  CHECK(context.memory_stats().in_use == before);
  const Slice<int> next_tenant = a.alloc_zeros<int>(24);
  gate.open();
  CHECK(all_are(theirs.download(theirs.borrow<int>(memory, 24)), 5));
}

TEST_CASE_METHOD(Framework, "An export describes its element and its memory, and checks its shape") {
  CHECK(exported_type<double>(a) == std::array<int, 3>{kDLFloat, 64, 1});
  CHECK(exported_type<std::uint16_t>(a) == std::array<int, 3>{kDLUInt, 16, 1});
  CHECK(exported_type<std::complex<float>>(a) == std::array<int, 3>{kDLComplex, 64, 1});
  CHECK(exported_type<bool>(a) == std::array{6, 8, 1});
  CHECK(exported_type<std::array<std::int8_t, 4>>(a) == std::array<int, 3>{kDLInt, 8, 4});
  CHECK_REFUSED(exported_type<int*>(a), "no type for int");

  Slice<int> x = a.alloc<int>(24, {.kind = MemoryKind::managed});
  CHECK_REFUSED(to_dlpack(a, x, {.shape = Sizes{5, 5}}), "(5, 5)", "25", "24");
  CHECK_REFUSED(to_dlpack(a, x, {.shape = shape, .strides = {7, 1}}), "27", "24");
  CHECK_REFUSED(to_dlpack(a, x, {.shape = shape, .strides = {1}}), "differ in length");
  ManagedTensor* exported = to_dlpack(a, x, {.shape = Sizes{6, 4}, .strides = {1, 6}});
  CHECK(exported->dl_tensor.device.device_type == kDLCUDAManaged);
  CHECK(from_dlpack<int>(b, exported, {.any_strides = true}).view == x.view());
}

TEST_CASE_METHOD(Framework, "Versioned tensors carry their version, and whether they are read-only") {
#ifdef DLPACK_MAJOR_VERSION
  const Slice<int> x = a.alloc_zeros<int>(4);
  DLManagedTensorVersioned* exported = to_dlpack(a, x);
  CHECK(exported->version.major == 1);
  CHECK(exported->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
  CHECK_REFUSED(from_dlpack<int>(b, exported), "read-only");
  CHECK(all_are(b.download(from_dlpack<const int>(b, exported).view), 0));
  managed.version.major = 2;
  CHECK_REFUSED(from_dlpack<int>(theirs, &managed), "DLPack 2");
#else
  SKIP("This dlpack.h is older than 1.0.");
#endif
}
