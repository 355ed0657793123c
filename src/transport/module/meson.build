# What the network drivers share. Each links its own copy.
module_dep = declare_dependency(
  link_with: static_library('farside-module',
    'lifeline.c', 'module.c', 'port.c', '../../base/pool.c',
    include_directories: internal_include,
    gnu_symbol_visibility: 'hidden',
    pic: true,
    build_by_default: false,
  ),
  include_directories: internal_include,
  dependencies: dependency('threads'),
  # The network libraries leave threads and hooks behind, so a module is never unloaded.
  link_args: ['-Wl,-z,nodelete'],
)
