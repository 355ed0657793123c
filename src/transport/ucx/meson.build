ucx = dependency('ucx', version: '>=1.13', required: get_option('ucx'), include_type: 'system')
ucx_version = ucx.found() ? ucx.version() : '0'
if ucx.found()
  driver_modules += {
    'ucx': shared_module('farside-ucx', 'context.c', 'driver.c', 'hush.c', 'worker.c',
      name_prefix: '',
      dependencies: [module_dep, ucx],
      gnu_symbol_visibility: 'hidden',
      install: true,
      install_dir: driver_dir,
    ),
  }
endif
