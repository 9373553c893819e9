project('google-benchmark', 'cpp', version: '1.7.1', default_options: ['warning_level=0', 'werror=false'])

sources = []
foreach name : [
  'benchmark', 'benchmark_api_internal', 'benchmark_name', 'benchmark_register', 'benchmark_runner', 'check',
  'colorprint', 'commandlineflags', 'complexity', 'console_reporter', 'counter', 'csv_reporter', 'json_reporter',
  'perf_counters', 'reporter', 'sleep', 'statistics', 'string_util', 'sysinfo', 'timers',
]
  sources += 'src' / name + '.cc'
endforeach

common = declare_dependency(
  include_directories: 'include',
  compile_args: '-DBENCHMARK_STATIC_DEFINE',
  dependencies: dependency('threads'))
benchmark_dep = declare_dependency(
  link_with: static_library('google-benchmark', sources, dependencies: common),
  dependencies: common)
