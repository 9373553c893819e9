lib_sources += files(
  'checks.cpp',
  'error.cpp',
  'process.cpp',
  'recent_launches.cpp',
  'refuse.cpp',
  'shared_library.cpp',
  'spin_lock.cpp',
  'trace.cpp',
)
