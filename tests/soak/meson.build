soak = executable('soak',
  'actor.c', 'bank.c', 'burst.c', 'call.c', 'faults.c', 'locks.c', 'mail.c', 'main.c', 'model.c',
  'operation.c', 'program.c', 'results.c', 'shape.c', 'step.c', 'window.c',
  include_directories: '../failures',
  link_with: job_library,
  dependencies: [checked_dep, dependency('threads')],
)

# Each row: the suite, a mode, a driver, hosts, whether that driver is made
# unruly, and then the first seed, the number of seeds and the steps of each program.
soaks = [
  ['soak', 'results', 'shm', 1, false, ['1', '6', '50']],
  ['soak', 'results', 'ucx', 2, false, ['1', '3', '40']],
  ['soak', 'results', 'ofi', 3, false, ['1', '2', '40']],
  ['soak', 'faults', 'shm', 1, false, ['1', '5', '4']],
  ['soak', 'faults', 'ucx', 3, false, ['1', '3', '4']],
  ['soak', 'faults', 'ofi', 2, false, ['1', '2', '4']],
  ['full', 'results', 'shm', 1, false, ['101', '30', '60']],
  ['full', 'results', 'ucx', 3, true, ['101', '8', '40']],
  ['full', 'results', 'ofi', 2, true, ['101', '8', '40']],
  ['full', 'faults', 'shm', 1, false, ['101', '15', '4']],
  ['full', 'faults', 'ucx', 2, false, ['101', '9', '4']],
  ['full', 'faults', 'ofi', 3, false, ['101', '9', '4']],
  ['full', 'endurance', 'ucx', 2, true, ['1', '1', '800']],
  ['full', 'endurance', 'ofi', 2, true, ['2', '1', '500']],
]
soak_settings = {'shm': ['FARSIDE_TRANSPORT=shm'], 'ucx': [over_ucx, old_ucx], 'ofi': over_ofi}

# The seeds pick the route, but for the long runs, which have one each.
enduring_routes = {'ucx': 'FARSIDE_RMA=auto', 'ofi': 'FARSIDE_RMA=native'}

foreach row : soaks
  mode = row[1]
  driver = row[2]
  if driver != 'shm' and driver not in driver_modules
    continue
  endif
  job = ['TESTBED_TAP=1', soak_settings[driver], mode == 'endurance' ? enduring_routes[driver] : [],
    hosts.full_path(), row[3].to_string(), soak, '--hosts=@0@'.format(row[3]), mode, row[5]]

  test('soak-@0@-@1@@2@'.format(mode, driver, row[0] == 'full' ? '-full' : ''),
    row[4] ? unruly : in_bed,
    args: row[4] ? [libfarside_checked, unruly_module, driver_modules[driver], 'env', job] : job,
    depends: network_drivers, protocol: 'tap', is_parallel: false,
    suite: [row[0]] + (mode == 'faults' and driver != 'shm' ? ['similar'] : []),
    timeout: row[0] == 'full' ? 1800 : 300,
  )
endforeach

# A race would fail the job, and legal programs have none.
foreach driver, count : {'shm': '1', 'ucx': '2'}
  if driver == 'shm' or driver in driver_modules
    test('soak-checked-' + driver, in_bed,
      args: ['TESTBED_TAP=1', 'FARSIDE_CHECK=fail', soak_settings[driver], hosts.full_path(), count,
        soak, '--hosts=' + count, 'results', '201', '8', '30'],
      depends: network_drivers, protocol: 'tap', is_parallel: false, suite: 'full', timeout: 1800,
    )
  endif
endforeach
