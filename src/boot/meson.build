core_sources += files(
  'boot.c', 'launcher.c', 'placement.c', 'pmi.c', 'pmix.c', 'pmix_names.c', 'presence.c',
  'topology.c',
)

# PMIx is loaded when needed, not linked. The run path lets dlopen() find the one built against.
pmix = dependency('pmix', version: '>=3.2')
core_deps += [
  dependency('hwloc', version: '>=2.1'),
  pmix.as_system().partial_dependency(compile_args: true),
  declare_dependency(link_args: '-Wl,--enable-new-dtags,-rpath,' + pmix.get_variable('libdir')),
]
