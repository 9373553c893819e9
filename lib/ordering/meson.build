lib_sources += files(
  'history.cpp',
)
