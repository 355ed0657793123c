# The library's own objects, on the core that has its assertions on.
shmem_checked = shared_library('farside-shmem-checked',
  objects: libfarside_shmem.extract_all_objects(recursive: false),
  dependencies: [checked_dep, dependency('threads')],
)
shmem_cases = executable('cases',
  'harness.c', 'test_atomics.c', 'test_collectives.c', 'test_generics.c', 'test_memory.c',
  'test_transfers.c', 'test_waits.c', '../support/basics.c',
  include_directories: [shmem_include, '../support'],
  link_with: shmem_checked,
  dependencies: dependency('threads'),
  # Most of it is the same few lines for each type, which take long to optimise.
  override_options: ['optimization=0'],
)

# Each row: a name, the driver module that it needs, hosts, PEs, settings, and more suites.
foreach row : [
  ['direct-3', '', 1, 3, [], []],
  ['private-2', '', 1, 2, ['FARSIDE_ADOPT=0'], []],
  ['ucx-2', 'ucx', 2, 2, shm_and_ucx, ['similar']],
  ['ucx-3', 'ucx', 2, 3, shm_and_ucx, ['full']],
  ['ofi-native-2', 'ofi', 2, 2, [shm_and_ofi, native], ['full']],
  ['alone', '', 1, 1, [], ['full']],
  ['direct-9', '', 1, 9, [], ['full']],
  ['messages-3', '', 1, 3, ['FARSIDE_RMA=am'], ['full']],
  ['counted-3', '', 1, 3, ['FARSIDE_STATS=1'], ['full']],
  ['ucx-unthreaded-3', 'ucx', 2, 3, [shm_and_ucx, unthreaded], ['full']],
  ['ucx-native-4', 'ucx', 2, 4, [shm_and_ucx, native], ['full']],
  ['ofi-private-5', 'ofi', 2, 5, [shm_and_ofi, 'FARSIDE_ADOPT=0'], ['full']],
]
  if row[1] == '' or row[1] in driver_modules
    test('shmem-' + row[0], launch,
      args: ['--tap', '--timeout', '0', '--hosts', row[2].to_string(), '--ranks', row[3].to_string(),
        row[4], shmem_cases],
      depends: network_drivers,
      suite: ['shmem'] + row[5], protocol: 'tap', timeout: 300, is_parallel: false,
    )
  endif
endforeach

test('shmem-scenes', find_program('test_scenes'),
  args: [
    executable('scenes', 'scenes.c', dependencies: shmem_dep),
    executable('other-scenes', 'scenes.c', c_args: '-DPADDING=100', dependencies: shmem_dep),
    libfarside_shmem,
  ],
  depends: network_drivers,
  suite: ['shmem', 'similar'], protocol: 'tap', timeout: 300, priority: -1,
)

foreach host : mpi_hosts
  if host['prefix'] == ''
    test('shmem-with-' + host['name'], find_program('test_with_mpi'),
      args: [
        executable('with-' + host['name'], 'with_mpi.c', dependencies: [shmem_dep, host['mpi']]),
        host['abi'] == 'openmpi' ? 'openmpi' : 'hydra',
        host['backend'],
      ],
      suite: ['shmem', 'mpi'] + (host['abi'] == 'openmpi' ? ['full'] : []), protocol: 'tap', timeout: 300,
    )
  endif
endforeach
