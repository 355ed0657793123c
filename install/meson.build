# What other builds need to find Farside, and the man pages. No installed file names the prefix.

# As MPI's compiler wrappers do, it lets programs find a library that is off the loader's path.
run_path = get_option('prefix') == '/usr' ? [] : ['-Wl,-rpath,${libdir}']
import('pkgconfig').generate(
  name: 'farside',
  description: 'One-sided communication with the semantics of MPI-RMA',
  libraries: ['-L${libdir}', '-lfarside', run_path],
)

cmake_dir = get_option('libdir') / 'cmake/farside'
foreach name : ['farside-config.cmake', 'farside-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {
      'VERSION': meson.project_version(),
      'INCLUDE_FROM_LIB': relative_dirs['include from lib'],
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
