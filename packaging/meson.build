install_subdir('../include/culvert', install_dir: get_option('includedir'))

import('pkgconfig').generate(
  name: 'culvert',
  description: 'Run-time compiled CUDA kernels with checked launches and automatic ordering',
  libraries: '-L${libdir} -lculvert',
  libraries_private: ['-pthread', '-ldl'],
  variables: {'culvert': '${prefix}' / get_option('bindir') / 'culvert'})

# Meson's cmake module needs CMake, which a cluster may lack, so these are plain templates.
cmake_dir = get_option('libdir') / 'cmake' / 'culvert'
up_to_prefix = []
foreach _ : cmake_dir.split('/')
  up_to_prefix += '..'
endforeach
cmake_values = {
  'PREFIX': fs.is_absolute(cmake_dir) ? get_option('prefix') : '${CMAKE_CURRENT_LIST_DIR}' / '/'.join(up_to_prefix),
  'BINDIR': get_option('bindir'),
  'INCLUDEDIR': get_option('includedir'),
  'VERSION': meson.project_version(),
  'ABI_VERSION': abi_version,
}
foreach name : ['culvert-config.cmake', 'culvert-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_values, install_dir: cmake_dir)
endforeach
