mpi_sources = files(
  'attribute.c', 'create.c', 'decode.c', 'element.c', 'epoch.c', 'error.c', 'hints.c', 'host.c',
  'job.c', 'kinds.c', 'life.c', 'memory.c', 'message.c', 'notify.c', 'op.c', 'operation.c', 'order.c',
  'progress.c', 'proxy.c', 'query.c', 'quirks.c', 'ranks.c', 'recast.c', 'recent.c', 'recipe.c', 'registry.c',
  'request.c', 'team.c', 'tools.c', 'traffic.c', 'transfer.c', 'type.c', 'wait.c', 'window.c',
)
mpi_backend_options = {
  'c_args': cc.get_supported_arguments('-fno-semantic-interposition', '-fno-plt'),
  'gnu_symbol_visibility': 'hidden',
  'install_rpath': '$ORIGIN',
}
mpi_backend_deps = [farside_dep, dependency('threads'), dependency('dl')]

# mpi_hosts gets one entry for each MPI that has a backend:
#   name     for targets and tests
#   abi      'openmpi' or 'mpich'
#   prefix   where it is installed, or '' for the system's
#   mpi      the dependency for its programs; the backend takes only its headers
#   backend  the library
subdir('prefix')
prefixed_abis = []
foreach host : mpi_hosts
  prefixed_abis += host['abi']
endforeach

foreach abi, package : {'openmpi': 'ompi-c', 'mpich': 'mpich'}
  mpi = dependency(package, method: 'pkg-config', include_type: 'system', required: false)
  if mpi.found()
    backend = shared_library('farside-mpi-' + abi, mpi_sources,
      dependencies: [mpi_backend_deps, mpi.partial_dependency(compile_args: true)],
      install: abi not in prefixed_abis,
      kwargs: mpi_backend_options,
    )
    mpi_hosts += {'name': abi, 'abi': abi, 'prefix': '', 'mpi': mpi, 'backend': backend}
  endif
endforeach

# The standard ABI is the same everywhere, so its backend needs no MPI to be built.
mpi_abi_backend = shared_library('farside-mpi-abi', mpi_sources,
  include_directories: include_directories('abi'),
  dependencies: mpi_backend_deps,
  install: true,
  kwargs: mpi_backend_options,
)

if get_option('mpi').enabled() and mpi_hosts.length() == 0
  error('no MPI was found: install Open MPI or MPICH, or name one with -Dmpi_prefixes=DIR')
endif
