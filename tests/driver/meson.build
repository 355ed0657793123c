# One conformance test, run on each network driver and provider in a private network.
conformance = executable('test-driver',
  'rig.c', 'test_failure.c', 'test_packets.c', 'test_rma.c', 'test_threads.c',
  include_directories: internal_include,
  dependencies: [criterion, dependency('threads'), dependency('dl')],
)

# Each row: a name, the module, its settings, and the device and the extras that it must report.
driver_runs = []
if 'ucx' in driver_modules
  driver_runs += [
    ['ucx-tcp', driver_modules['ucx'], ['UCX_TLS=tcp,self'], 'tcp/', 'rma atomics wake death'],
    ['ucx-shm', driver_modules['ucx'], ['UCX_TLS=sm,self'], '/memory', 'rma atomics wake'],
  ]
endif
if 'ofi' in driver_modules
  driver_runs += [
    ['ofi-tcp', driver_modules['ofi'], ['FI_PROVIDER=net,tcp'], '/eth0', 'rma wake death'],
    ['ofi-rxm', driver_modules['ofi'], ['FI_PROVIDER=tcp;ofi_rxm'], 'tcp;ofi_rxm/eth0',
      'rma atomics wake death'],
  ]
endif

foreach run : driver_runs
  test('driver-' + run[0], find_program('run'),
    args: [conformance, '--jobs=2'],
    env: run[2] + [
      'DRIVER_MODULE=' + run[1].full_path(),
      'DRIVER_DEVICE=' + run[3],
      'DRIVER_EXTRAS=' + run[4],
    ],
    depends: run[1],
    suite: 'unit',
    timeout: 240,
  )
endforeach
