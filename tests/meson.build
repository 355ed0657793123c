launch = find_program('testbed/launch')
hosts = find_program('testbed/hosts')

# Programs load these at run time, so a test names them in `depends`.
network_drivers = [checker_module, cuda_module]
foreach name, module : driver_modules
  network_drivers += module
endforeach

criterion = dependency('criterion', required: get_option('tests'))
# The suite's program needs no Criterion, so scripts/test-gpu has it on a machine without that.
subdir('support')
subdir('suite')
if nvcc_links
  alias_target('gpu-programs', suite_program, cuda_module, gpu_example, gpu_bench)
endif
if criterion.found()
  subdir('unit')
  subdir('fuzz')
  subdir('driver')
  subdir('failures')
  subdir('soak')
  subdir('launch')
  subdir('scale')
  subdir('examples')
  subdir('networks')
  subdir('pose')
  subdir('mpi')
  subdir('cuda')
  subdir('shmem')
  subdir('check')
  subdir('scripts')
  subdir('bench')
  subdir('models')
  subdir('trace')
  subdir('manual')
  subdir('install')
endif
