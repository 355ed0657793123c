internal_include = [public_include, include_directories('.')]
driver_dir = get_option('libdir') / 'farside'

# Each layer adds its files and what they need. Includes point only to the layers listed earlier.
core_sources = []
core_deps = [dependency('threads'), dependency('dl')]
subdir('base')
subdir('boot')
subdir('transport')
subdir('am')
subdir('datatype')
subdir('atomic')
subdir('team')
subdir('window')
subdir('epoch')
subdir('rma')
subdir('message')
subdir('runtime')

# The unit tests link this archive, since the shared library hides the internal names.
core = static_library('farside-core', core_sources,
  include_directories: internal_include,
  dependencies: core_deps,
  c_args: cc.get_supported_arguments('-fno-semantic-interposition', '-fno-plt'),
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
core_dep = declare_dependency(
  link_with: core, include_directories: internal_include, dependencies: core_deps,
)

libfarside = shared_library('farside',
  link_whole: core,
  dependencies: core_deps,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'farside.map',
  link_depends: 'farside.map',
  version: meson.project_version(),
  install: true,
)
farside_dep = declare_dependency(link_with: libfarside, include_directories: public_include)
meson.override_dependency('farside', farside_dep)

mpi_hosts = []
if get_option('mpi').allowed()
  subdir('mpi')
endif
