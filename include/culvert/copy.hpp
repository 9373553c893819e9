#pragma once

#include <culvert/count.hpp>
#include <culvert/detail/export.hpp>

namespace culvert {

/// For `Stream::copy_2d`, in elements. The rectangle starts at the first element of each end.
struct Copy2D {
  Count width = 0;         ///< Elements in a row.
  Count height = 0;        ///< Rows.
  Count source_pitch = 0;  ///< From one row to the next. 0 stands for `width`.
  Count target_pitch = 0;  ///< Likewise.
};

/// For `Stream::copy_3d`, in elements. The box starts at the first element of each end.
struct Copy3D {
  Count width = 0;          ///< Elements in a row.
  Count height = 0;         ///< Rows in a plane.
  Count depth = 0;          ///< Planes.
  Count source_pitch = 0;   ///< From one row to the next. 0 stands for `width`.
  Count target_pitch = 0;   ///< Likewise.
  Count source_height = 0;  ///< Rows from one plane to the next. 0 stands for `height`.
  Count target_height = 0;  ///< Likewise.
};

/// How many threads, the caller among them, would work on a large copy of ordinary host memory that this thread
/// started now. It is never more than the CPUs that the thread may run on.
[[nodiscard]] CULVERT_API int copy_threads();

/// Sets the most that `copy_threads` gives, in the whole process. 0 restores the default, which is
/// `CULVERT_COPY_THREADS` or else 12. Throws ArgumentError outside 0 to 64.
CULVERT_API void set_copy_threads(int count);

}  // namespace culvert
