# Each folder adds its Criterion files to `unit_sources`, by the name of their program.
unit_sources = {}
check_sources = files('check.c') + support_sources
subdir('base')
subdir('boot')
subdir('transport')
subdir('link')
subdir('datatype')
subdir('atomic')
subdir('route')

foreach name, sources : unit_sources
  test(name,
    executable('test-' + name, sources,
      dependencies: [core_dep, criterion, cc.find_library('m')],
    ),
    suite: 'unit',
    timeout: 240,
  )
endforeach
