launch = find_program('testbed/launch')
hosts = find_program('testbed/hosts')

# Programs load these at run time, so a test names them in `depends`.
network_drivers = [checker_module]
foreach name, module : driver_modules
  network_drivers += module
endforeach

criterion = dependency('criterion', required: get_option('tests'))
if criterion.found()
  subdir('support')
  subdir('unit')
  subdir('fuzz')
  subdir('driver')
  subdir('suite')
  subdir('failures')
  subdir('soak')
  subdir('launch')
  subdir('scale')
  subdir('examples')
  subdir('networks')
  subdir('pose')
  subdir('mpi')
  subdir('shmem')
  subdir('check')
  subdir('scripts')
  subdir('bench')
  subdir('models')
  subdir('trace')
  subdir('manual')
  subdir('install')
endif
