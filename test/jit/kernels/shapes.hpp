// Types that both the host's compiler and NVRTC describe.
#pragma once

namespace shapes {

// clang-format off
enum class Mode : short { fast, exact };
struct Inner { char tag; double value; };
struct Nested { int count; Inner inner[2]; float weights[3]; const float* input; float* output; Mode mode; };
struct Aligned { char first; alignas(32) char second; };
struct Derived : Inner { int more; };
struct Empty {};
struct Heir : Empty, Derived { const float* input; Inner inner[2]; Heir* next = nullptr; };
struct Sealed final { int count; float weight; };
struct Bits { int low : 3; int high : 5; };
union Either { int number; float real; };
struct Tagged { int tag; Either either; };
struct Anonymous { int tag; union { int number; float real; }; };
struct Nameless { int tag; __extension__ struct { float x, y; }; };
class Private { int value_; public: int get() const { return value_; } };
struct Undefined;
struct Link { Link* next; Undefined* undefined; void (*callback)(int); void* untyped; };
struct Strict { explicit Strict(int given) : value(given) {} int value; };
struct HoldsStrict { int first; Strict strict{1}; int last; };
struct Wide { int a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s; float last; };
#pragma pack(push, 1)
struct Packed { char first; int second; };
#pragma pack(pop)
// clang-format on

}  // namespace shapes
