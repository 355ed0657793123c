check_options = {
  'include_directories': ['../failures', '../soak'],
  'link_with': job_library,
  'dependencies': [checked_dep, dependency('threads')],
  'override_options': ['debug=true'], # Reports name lines.
}
checks = executable('checks', 'main.c', 'test_pairs.c', 'test_reports.c', kwargs: check_options)

programs = {'checks': checks}
if get_option('b_sanitize') == 'none' and cc.has_multi_link_arguments('-fsanitize=thread')
  programs += {'sanitized': executable('sanitized', 'test_sanitizer.c',
    c_args: '-fsanitize=thread', link_args: '-fsanitize=thread', kwargs: check_options,
  )}
endif

# Each row: a name, the suite, a driver, hosts, settings, a program, and the cases to pick.
foreach row : [
  ['shm', 'check', 'shm', 1, [], 'checks', ['report', 'result', 'request', 'setting']],
  ['ucx', 'check', 'ucx', 2, 'CHECK_JOBS=3', 'checks', ['missing', 'result']],
  ['sanitized', 'check', 'ucx', 1, ['FARSIDE_TRANSPORT=ucx', 'UCX_MEM_EVENTS=no'], 'sanitized', []],
  ['shm-full', 'full', 'shm', 1, 'CHECK_JOBS=200', 'checks', []],
  ['ofi-full', 'full', 'ofi', 3, ['CHECK_JOBS=30', native], 'checks', []],
  ['sanitized-shm-full', 'full', 'shm', 1, [], 'sanitized', []],
]
  if row[5] in programs and (row[2] == 'shm' or row[2] in driver_modules)
    test('check-' + row[0], in_bed,
      args: ['TESTBED_TAP=1', soak_settings[row[2]], row[4], hosts.full_path(), row[3].to_string(),
        programs[row[5]], '--hosts=@0@'.format(row[3]), row[6]],
      suite: row[1], depends: network_drivers, protocol: 'tap', is_parallel: false, timeout: 600,
    )
  endif
endforeach

test_clients = find_program('test_clients')
test('check-shmem', test_clients,
  args: ['shmem', executable('with-shmem', 'with_shmem.c', dependencies: shmem_dep)],
  suite: ['check', 'similar'], depends: network_drivers, protocol: 'tap', timeout: 300,
)
foreach host : mpi_hosts
  if host['prefix'] == ''
    test('check-' + host['name'], test_clients,
      args: [
        'mpi', executable('with-' + host['name'], 'with_mpi.c', dependencies: host['mpi']),
        host['abi'] == 'openmpi' ? 'openmpi' : 'hydra', host['backend'],
      ],
      suite: ['check', 'mpi'], depends: network_drivers, protocol: 'tap', timeout: 300,
    )
  endif
endforeach
