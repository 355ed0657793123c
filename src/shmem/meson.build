shmem_include = include_directories('../../include/farside-shmem')
shmem_sources = files(
  'area.c', 'atomic.c', 'collective.c', 'context.c', 'environment.c', 'error.c', 'exit.c', 'heap.c',
  'life.c', 'lock.c', 'reduce.c', 'segments.c', 'sets.c', 'statics.c', 'strided.c', 'team.c',
  'transfer.c', 'wait.c', 'watch.c',
)

libfarside_shmem = shared_library('farside-shmem', shmem_sources,
  c_args: cc.get_supported_arguments('-fno-semantic-interposition', '-fno-plt'),
  include_directories: shmem_include,
  dependencies: [farside_dep, dependency('threads')],
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,-z,nodelete', # For the handlers of exit() and fork().
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
)
shmem_dep = declare_dependency(link_with: libfarside_shmem, include_directories: shmem_include)
meson.override_dependency('farside-shmem', shmem_dep)
