if 'ofi' not in driver_modules
  subdir_done()
endif

poser = shared_module('pose-ofi', 'memory.c', 'provider.c', 'queue.c',
  objects: driver_modules['ofi'].extract_all_objects(recursive: false),
  dependencies: [module_dep, dependency('dl'),
    dependency('libfabric', include_type: 'system')],
  link_args: ['-Wl,--wrap=fi_version,--wrap=fi_getinfo,--wrap=fi_fabric',
    '-Wl,--wrap=fs_net_may_use_adapter'],
  gnu_symbol_visibility: 'hidden',
)

# Each row: a pose, the device that it must report, and its extras.
poses = [
  ['cxi', 'cxi/cxi0', 'rma atomics wake offload'],
  ['efa', 'efa/rdmap0', 'rma atomics wake'],
  ['opx', 'opx/hfi1_0', 'rma atomics'],
  ['psm3', 'psm3/mlx5_0', 'rma atomics'],
  ['verbs', 'verbs;ofi_rxm/mlx5_0', 'rma atomics wake offload'],
]

# The rest need a real adapter, or a provider that fails as the real one would.
cases = '@(packets/*|threads/*|rma/!(*_stopped_target_*|*_locked_memory_*))'

foreach row : poses + [['messages', 'messages/plain0', 'wake']]
  test('pose-driver-' + row[0], run_conformance,
    args: [conformance, '--jobs=2', '--filter=' + (row[0] == 'messages' ? 'packets/*' : cases)],
    env: {
      'POSE': row[0], 'DRIVER_MODULE': poser.full_path(), 'DRIVER_DEVICE': row[1],
      'DRIVER_EXTRAS': row[2],
    },
    depends: poser,
    suite: {'cxi': ['unit', 'similar'], 'verbs': ['unit', 'similar'], 'messages': 'unit'}.get(row[0], 'full'),
    timeout: 240,
  )
endforeach

with_module = find_program('../failures/with_module')
foreach row : poses
  test('pose-suite-' + row[0], with_module,
    args: [libfarside_checked, poser, 'ofi', launch.full_path(), '--tap', '--timeout', '0',
      '--hosts', '2', '--ranks', '3', 'FARSIDE_TRANSPORT=shm,ofi', 'POSE=' + row[0],
      'FARSIDE_RMA=native', suite_program, '--flavor=malloc', '--flavor=dynamic'],
    suite: 'full', protocol: 'tap', is_parallel: false, timeout: 1800,
  )
endforeach

test('pose-adapters', with_module,
  args: [libfarside, poser, 'ofi', find_program('test_adapters').full_path(), farside_info],
  suite: ['networks', 'full'], protocol: 'tap', timeout: 300,
)
