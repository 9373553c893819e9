#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <utility>

#include <culvert/concepts.hpp>
#include <culvert/detail/argument.hpp>
#include <culvert/detail/export.hpp>
#include <culvert/detail/native.hpp>
#include <culvert/launch_config.hpp>

namespace culvert {

/// How a Texture reads between texels.
enum class Filter : std::uint8_t { nearest, linear };

/// What a Texture reads beyond its edges. `wrap` and `mirror` need normalized coordinates.
enum class Edge : std::uint8_t { clamp, border, wrap, mirror };

/// For the constructors of Texture.
struct TextureOptions {
  Filter filter = Filter::nearest;      ///< `linear` needs texels that are read as floats.
  Edge edge = Edge::clamp;              ///< The same in every dimension.
  bool normalized_coordinates = false;  ///< Coordinates run from 0 to 1, not from 0 to the size.
  bool normalized_values = false;       ///< Integers of 8 or 16 bits are read as floats, from 0 or -1 to 1.
  std::array<float, 4> border{};        ///< What `Edge::border` reads.
};

/// A View seen as rows, in elements.
struct TextureRows {
  Count width{};   ///< Elements in a row.
  Count height{};  ///< Rows.
  Count pitch{};   ///< From one row to the next; by default the width.
};

namespace detail {

CULVERT_API Range allocate_array(Queue& queue, const Extent& extent, const Type& texel, const Call& call);
CULVERT_API void copy_to_array(Queue& queue, const Range& source, const Range& array, const Call& call);
CULVERT_API void copy_from_array(Queue& queue, const Range& array, const Range& target, const Call& call);
CULVERT_API Extent array_extent(const Range& array);
CULVERT_API CUarray array_handle(const Range& array);

CULVERT_API Range texture_of_array(const Range& array, const Type& texel, const TextureOptions& options, Where where);
CULVERT_API Range texture_of_rows(const Range& memory, const Type& texel, const TextureRows& rows,
                                  const TextureOptions& options, Where where);
CULVERT_API Range texture_of_memory(const Range& memory, const Type& texel, const TextureOptions& options, Where where);
CULVERT_API Range surface_of_array(const Range& array);
CULVERT_API unsigned long long object_handle(const Range& object);

CULVERT_API std::ostream& print_image(std::ostream& out, const char* handle, const Type& texel, const Range& range);

/// What Array, Texture and Surface share: an owner of the Allocation that stands for them.
class ImageHandle {
 public:
  ImageHandle() = default;
  explicit ImageHandle(Range range) noexcept : range_(std::move(range)) {}

  [[nodiscard]] const Range& range() const noexcept { return range_; }
  explicit operator bool() const noexcept { return range_.valid(); }
  bool operator==(const ImageHandle& other) const noexcept { return range_.allocation() == other.range_.allocation(); }

 private:
  Range range_;
};

}  // namespace detail

/// Texels in the GPU's own layout, made by `Stream::alloc_array`. Kernels reach it through a Texture or a Surface.
/// A texel is 1, 2 or 4 integers of up to 32 bits, halves or floats. The whole Array is ordered as one element.
template <Element T>
class Array : public detail::ImageHandle {
 public:
  using ImageHandle::ImageHandle;

  /// Its sizes, in texels.
  [[nodiscard]] Extent extent() const { return detail::array_extent(range()); }
  /// In texels.
  [[nodiscard]] std::size_t size() const {
    const Extent sizes = extent();
    return sizes.x * sizes.y * sizes.z;
  }
  /// The driver's handle.
  [[nodiscard]] CUarray native() const { return detail::array_handle(range()); }

  friend std::ostream& operator<<(std::ostream& out, const Array& array) {
    return detail::print_image(out, "Array", type_of<T>(), array.range());
  }
};

/// An argument for a `cudaTextureObject_t` parameter. It keeps its texels alive, and a launch counts as reading them.
/// Constructors do not block, and throw ArgumentError for a size, an alignment or options that the device cannot serve.
template <Element T>
class Texture : public detail::ImageHandle {
  using Where = detail::Where;

 public:
  Texture() = default;
  /// For `tex1D`, `tex2D` or `tex3D`, as the Array has one, two or three sizes above 1.
  explicit Texture(const Array<T>& array, const TextureOptions& options = {}, Where where = Where::current())
      : ImageHandle(detail::texture_of_array(array.range(), type_of<T>(), options, where)) {}
  /// For `tex1Dfetch`, which neither filters nor has edges.
  template <DeviceRange R>
    requires std::same_as<ValueOf<R>, T>
  explicit Texture(const R& memory, const TextureOptions& options = {}, Where where = Where::current())
      : ImageHandle(detail::texture_of_memory(memory, type_of<T>(), options, where)) {}
  /// For `tex2D`, straight from a Slice or View.
  template <DeviceRange R>
    requires std::same_as<ValueOf<R>, T>
  Texture(const R& memory, const TextureRows& rows, const TextureOptions& options, Where where = Where::current())
      : ImageHandle(detail::texture_of_rows(memory, type_of<T>(), rows, options, where)) {}

  /// The `cudaTextureObject_t`. Work that gets it this way is declared with `reads(texture)`.
  [[nodiscard]] unsigned long long native() const { return detail::object_handle(range()); }

  friend std::ostream& operator<<(std::ostream& out, const Texture& texture) {
    return detail::print_image(out, "Texture", type_of<T>(), texture.range());
  }
};

/// The texel is the element of the Slice or View.
template <DeviceRange R>
Texture(const R&, const TextureOptions& = {}) -> Texture<ValueOf<R>>;
/// Likewise.
template <DeviceRange R>
Texture(const R&, const TextureRows&, const TextureOptions&) -> Texture<ValueOf<R>>;

/// An argument for a `cudaSurfaceObject_t` parameter. It keeps its Array alive, and a launch counts as writing it.
template <Element T>
class Surface : public detail::ImageHandle {
 public:
  Surface() = default;
  /// Does not block.
  explicit Surface(const Array<T>& array) : ImageHandle(detail::surface_of_array(array.range())) {}

  /// The `cudaSurfaceObject_t`. Work that gets it this way is declared with `reads` or `writes`.
  [[nodiscard]] unsigned long long native() const { return detail::object_handle(range()); }

  friend std::ostream& operator<<(std::ostream& out, const Surface& surface) {
    return detail::print_image(out, "Surface", type_of<T>(), surface.range());
  }
};

/// Declares a read of an Array, a Texture or a Surface that Culvert cannot see.
[[nodiscard]] inline Use reads(const detail::ImageHandle& image) { return {image.range(), UseKind::read}; }

/// Declares a write to an Array or a Surface that Culvert cannot see.
template <class T>
[[nodiscard]] Use writes(const Array<T>& array) {
  return {array.range(), UseKind::write};
}
/// The same for a Surface.
template <class T>
[[nodiscard]] Use writes(const Surface<T>& surface) {
  return {surface.range(), UseKind::write};
}

namespace detail {

template <class Object>
  requires std::derived_from<Object, ImageHandle> && (!requires(Object array) { array.extent(); })
struct Passing<Object> {
  static constexpr bool possible = true;
  static constexpr bool is_memory = false;
  static constexpr bool is_object = true;

  template <class T>
  static Argument describe(const Texture<T>& texture) {
    return {Argument::Form::object, true, &type_of<T>(), nullptr, &texture.range()};
  }
  template <class T>
  static Argument describe(const Surface<T>& surface) {
    return {Argument::Form::object, false, &type_of<T>(), nullptr, &surface.range()};
  }
};

}  // namespace detail

}  // namespace culvert
