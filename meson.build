project('farside', 'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0',
  default_options: [
    'c_std=c11', 'warning_level=3', 'buildtype=debugoptimized', 'optimization=2',
    'pkgconfig.relocatable=true',
  ],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')
add_project_arguments(
  cc.get_supported_arguments(
    '-Wshadow', '-Wvla', '-Wundef', '-Wformat=2', '-Wwrite-strings', '-Wpointer-arith',
    '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wimplicit-fallthrough',
  ),
  language: 'c',
)

public_include = include_directories('include')
public_headers = files('include/farside.h', 'include/farside_info.h')

# Installed files find each other by relative paths, so an install can be moved.
relative_path = ['realpath', '--canonicalize-missing', '--no-symlinks']
lib_from_bin = run_command(relative_path, get_option('prefix') / get_option('libdir'),
  '--relative-to=' + get_option('prefix') / get_option('bindir'),
  check: true,
).stdout().strip()
tool_rpath = get_option('prefix') == '/usr' ? '' : '$ORIGIN' / lib_from_bin

subdir('src')
if not meson.is_subproject()
  install_headers(public_headers)
  if get_option('mpi').allowed()
    install_headers('include/farside_mpix.h')
  endif
  subdir('install')
  subdir('tools')
  subdir('examples')
  subdir('bench')
  subdir('tests')
endif
