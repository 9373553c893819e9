lib_sources += files(
  'completion.cpp',
  'host_call.cpp',
  'host_errors.cpp',
  'pending.cpp',
  'poller.cpp',
)
