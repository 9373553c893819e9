# What some examples, tests and benchmarks work beside. The library needs none of it, and each is left out without it.
toolkit_libraries = [toolkit_include / '..' / 'lib', toolkit_include / '..' / 'lib64']
neighbours = {}
foreach name, header : {'cudart': 'cuda_runtime.h', 'cublas': 'cublas_v2.h', 'cufft': 'cufft.h', 'nccl': 'nccl.h'}
  found = cpp.find_library(name, dirs: toolkit_libraries, required: false)
  if not found.found()
    found = cpp.find_library(name, required: false)
  endif
  if found.found() and cpp.has_header(header, dependencies: cuda_headers)
    neighbours += {name: declare_dependency(dependencies: [found, cuda_headers])}
  else
    neighbours += {name: dependency('', required: false)}
  endif
endforeach
neighbours += {
  'dlpack': cpp.has_header('dlpack/dlpack.h') ? declare_dependency() : dependency('', required: false),
  # The scripts that start ranks are written for Open MPI. Its C++ bindings are not used.
  'mpi': dependency('ompi-c', include_type: 'system', required: false),
}
no_mpi_bindings = declare_dependency(compile_args: '-DOMPI_SKIP_MPICXX')

nvcc = find_program('nvcc', dirs: [toolkit_include / '..' / 'bin', toolkit_include / '..' / '..' / '..' / 'bin'],
  required: false)
mpirun = find_program('mpirun', required: false)
two_ranks = [meson.project_source_root() / 'tools' / 'lib' / 'two-ranks']
