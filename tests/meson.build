criterion = dependency('criterion', required: get_option('tests'))
if criterion.found()
  subdir('unit')
  subdir('suite')
endif
