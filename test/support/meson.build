# Linked whole, for its listener and its `operator new`.
test_support = declare_dependency(
  link_whole: static_library('test-support',
    files('child.cpp', 'gate.cpp', 'heap.cpp', 'kernels.cpp', 'leaks.cpp', 'platform.cpp', 'raw.cpp', 'twins.cpp'),
    include_directories: test_include,
    dependencies: [internals_dep.partial_dependency(compile_args: true, includes: true), cuda_headers, catch2],
    override_options: ['optimization=0', 'unity_size=1000']))
