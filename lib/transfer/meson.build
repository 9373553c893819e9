lib_sources += files(
  'copy.cpp',
  'fill.cpp',
  'fill_kernel.cpp',
)
