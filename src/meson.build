internal_include = [public_include, include_directories('.')]
driver_dir = get_option('libdir') / 'farside'

# Each layer adds its files and what they need. Includes point only to the layers listed earlier.
core_sources = []
core_deps = [dependency('threads'), dependency('dl')]
subdir('base')
subdir('boot')
subdir('node')
subdir('memory')
subdir('transport')
subdir('datatype')
subdir('link')
subdir('atomic')
subdir('device')
subdir('team')
subdir('window')
subdir('route')
subdir('epoch')
subdir('rma')
subdir('am')
subdir('global')
subdir('runtime')

core_options = {
  'include_directories': internal_include,
  'dependencies': core_deps,
  'gnu_symbol_visibility': 'hidden',
}
core_args = cc.get_supported_arguments(
  '-fno-semantic-interposition', '-fno-plt', '-Watomic-implicit-seq-cst',
  '-fexceptions', # For base/shield.h.
)
with_assertions = ['-DFS_CHECKED']
library_options = {
  'link_args': [
    '-Wl,--version-script=' + meson.current_source_dir() / 'farside.map',
    '-Wl,-z,initfirst', # For the handlers of fork(), in memory/heap.c.
    '-Wl,-z,nodelete', # For the handler of exit(), in boot/pmi.c.
  ],
  'link_depends': 'farside.map',
  'version': meson.project_version(),
}

# The tests run on the same sources with assertions on. Unit tests link the archive, since the shared
# library hides the internal names.
core = static_library('farside-core', core_sources,
  c_args: core_args + with_assertions,
  pic: true,
  build_by_default: false,
  kwargs: core_options,
)
core_dep = declare_dependency(
  link_with: core,
  include_directories: internal_include,
  compile_args: with_assertions,
  dependencies: core_deps,
)
libfarside_checked = shared_library('farside-checked',
  link_whole: core,
  dependencies: core_deps,
  build_by_default: false,
  kwargs: library_options,
)
checked_dep = declare_dependency(link_with: libfarside_checked, include_directories: public_include)

# A build for debugging or with a sanitizer has the assertions in the real library too.
if get_option('optimization') in ['0', 'g'] or get_option('b_sanitize') != 'none'
  library_code = {'objects': core.extract_all_objects(recursive: false)}
else
  library_code = {'sources': core_sources, 'c_args': core_args}
endif
libfarside = shared_library('farside', install: true,
  kwargs: library_code + core_options + library_options,
)
farside_dep = declare_dependency(link_with: libfarside, include_directories: public_include)
meson.override_dependency('farside', farside_dep)

subdir('check')
subdir('cuda')
subdir('shmem')

mpi_hosts = []
if get_option('mpi').allowed()
  subdir('mpi')
endif
