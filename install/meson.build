# What other builds need to find Farside, and the man pages. No installed file names the prefix.

# As MPI's compiler wrappers do, it lets programs find a library that is off the loader's path.
run_path = get_option('prefix') == '/usr' ? [] : ['-Wl,-rpath,${libdir}']
import('pkgconfig').generate(
  name: 'farside',
  description: 'One-sided communication with the semantics of MPI-RMA',
  libraries: ['-L${libdir}', '-lfarside', run_path],
)

# Not in libdir, which may be a lib64 that this distribution's CMake doesn't search.
cmake_dir = 'lib/cmake/farside'
foreach name : ['farside-config.cmake', 'farside-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {
      'VERSION': meson.project_version(),
      'INCLUDEDIR': get_option('includedir'),
      'LIBDIR': get_option('libdir'),
    },
    install_dir: cmake_dir,
  )
endforeach

install_man('farside-bench.1', 'farside-info.1')
custom_target('man3',
  output: 'man3',
  command: [find_program('../scripts/reference'), 'man', '@OUTPUT@', meson.project_version()],
  depend_files: public_headers,
  install: true,
  install_dir: get_option('mandir'),
)
install_data('../LICENSE', install_dir: get_option('datadir') / 'doc/farside')
