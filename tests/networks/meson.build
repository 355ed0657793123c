test('info', executable('test-info', 'test_info.c', dependencies: [criterion, farside_dep]),
  suite: 'unit',
)

# The rest needs both network drivers.
if driver_modules.keys().length() < 2
  test('networks', find_program('sh'),
    args: ['-c', 'echo "1..0 # SKIP UCX or libfabric was not found"'],
    protocol: 'tap',
    suite: 'networks',
  )
  subdir_done()
endif

network_programs = [farside_info, driver_modules['ucx'], driver_modules['ofi']]
test('choice', find_program('test_choice'),
  args: farside_info,
  depends: network_programs,
  suite: 'networks',
  protocol: 'tap',
  timeout: 300,
)

network_programs += [conformance, suite_program]
foreach name : ['stopped', 'registrations']
  network_programs += executable(name, name + '.c', dependencies: farside_dep)
endforeach
test('newer-libraries', find_program('test_newer'),
  args: meson.project_build_root(),
  depends: network_programs,
  suite: 'full',
  protocol: 'tap',
  timeout: 2400,
)
foreach rma : ['auto', 'native']
  test('suite-ofi-rxm-' + rma, launch,
    args: ['--tap', '--timeout', '0', '--hosts', '2', 'FARSIDE_TRANSPORT=ofi',
      'FI_PROVIDER=tcp;ofi_rxm', 'FARSIDE_RMA=' + rma, suite_program],
    depends: network_programs,
    suite: 'full',
    protocol: 'tap',
    is_parallel: false,
    timeout: 900,
  )
endforeach
foreach generation : ['debian', 'newer']
  test('verbs-' + generation, find_program('test_verbs'),
    args: [meson.project_build_root(), generation],
    depends: network_programs,
    suite: 'full',
    protocol: 'tap',
    is_parallel: false,
    timeout: 2500,
  )
endforeach
