ofi = dependency('libfabric', version: '>=1.17', required: get_option('ofi'), include_type: 'system')
if ofi.found()
  driver_modules += {
    'ofi': shared_module('farside-ofi',
      'candidate.c', 'driver.c', 'memory.c', 'operation.c', 'port.c', 'provider.c', 'wait.c',
      name_prefix: '',
      dependencies: [module_dep, ofi],
      gnu_symbol_visibility: 'hidden',
      install: true,
      install_dir: driver_dir,
    ),
  }
endif
