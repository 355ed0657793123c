launch = find_program('testbed/launch')
hosts = find_program('testbed/hosts')

criterion = dependency('criterion', required: get_option('tests'))
if criterion.found()
  subdir('support')
  subdir('unit')
  subdir('fuzz')
  subdir('driver')
  subdir('suite')
  subdir('launch')
  subdir('scripts')
endif
