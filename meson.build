project('culvert', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: [
    'b_ndebug=if-release',
    'buildtype=release',
    'cpp_std=c++20',
    'default_library=both',
    'pkgconfig.relocatable=true',
    'warning_level=3',
  ])

cpp = meson.get_compiler('cpp')
fs = import('fs')

# Only the toolkit's headers are needed. Meson's dependency('cuda') would link cudart, and wants nvcc.
toolkit = run_command('sh', files('tools/lib/find-toolkit'), get_option('toolkit_include'), check: false)
if toolkit.returncode() != 0
  error(toolkit.stderr().strip())
endif
toolkit_include = toolkit.stdout().strip()
cuda_headers = declare_dependency(compile_args: ['-isystem' + toolkit_include])
public_include = include_directories('include')

subdir('lib')
subdir('tools/culvert')

if not meson.is_subproject()
  on_gpu = find_program('tools/lib/on-gpu')
  test_env = {'CULVERT_CACHE_DIR': meson.current_build_dir() / 'test' / 'cache', 'CULVERT_DRIVER': ''}
  model_driver = []  # Set by test/model, where tests are built.

  subdir('packaging')
  subdir('packaging/neighbours')
  subdir('examples')
  subdir('test')
  subdir('bench')
endif

summary('CUDA headers', toolkit_include)
