# What other builds need to find Farside, and the man pages. No installed file names the prefix.

# As MPI's compiler wrappers do, it lets programs find a library that is off the loader's path.
run_path = get_option('prefix') == '/usr' ? [] : ['-Wl,-rpath,${libdir}']
import('pkgconfig').generate(
  name: 'farside',
  description: 'One-sided communication with the semantics of MPI-RMA',
  libraries: ['-L${libdir}', '-lfarside', run_path],
)

# Open MPI has programs and headers of the same names, so OpenSHMEM's have folders of their own.
wrapper_dir = get_option('libexecdir') / 'farside'
import('pkgconfig').generate(
  name: 'farside-shmem',
  description: 'OpenSHMEM 1.6 on Farside',
  libraries: ['-L${libdir}', '-lfarside-shmem', run_path],
  subdirs: 'farside-shmem',
  variables: 'wrapperdir=${prefix}' / wrapper_dir,
)

install_subdir('../include/farside-shmem', install_dir: get_option('includedir'))
install_data('oshrun', install_dir: wrapper_dir)
from_wrappers = {}
foreach name, folder : {'INCLUDE': get_option('includedir') / 'farside-shmem', 'LIB': get_option('libdir')}
  from_wrappers += {name: run_command(relative_path, get_option('prefix') / folder,
    '--relative-to=' + get_option('prefix') / wrapper_dir,
    check: true,
  ).stdout().strip()}
endforeach
foreach wrapper : [['oshcc', 'SHMEM_CC', 'cc'], ['oshc++', 'SHMEM_CXX', 'c++']]
  configure_file(
    input: 'oshcc.in',
    output: wrapper[0],
    configuration: from_wrappers + {'NAME': wrapper[0], 'VARIABLE': wrapper[1], 'COMPILER': wrapper[2]},
    install_dir: wrapper_dir,
    install_mode: 'rwxr-xr-x',
  )
endforeach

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
