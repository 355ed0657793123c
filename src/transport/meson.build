core_sources += files('loader.c', 'transport.c')

subdir('shm')

# The network drivers that were built, by name.
driver_modules = {}
subdir('module')
subdir('ucx')
subdir('ofi')
