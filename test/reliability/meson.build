suites += {
  'reliability': {
    'sources': files(
      'failures.cpp',
      'failures_core.cpp',
      'failures_graphs.cpp',
      'failures_transfers.cpp',
      'lifetimes.cpp',
      'limits.cpp',
      'process.cpp',
    ),
  },
}
