project('farside', 'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'warning_level=3', 'buildtype=debugoptimized', 'optimization=2'],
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
install_headers('include/farside.h', 'include/farside_info.h')

subdir('src')
subdir('tools')
subdir('examples')
subdir('bench')
subdir('tests')
