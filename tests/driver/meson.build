# One conformance test, run on each network driver and provider in a private network.
conformance = executable('test-driver',
  'rig.c', 'test_failure.c', 'test_packets.c', 'test_rma.c', 'test_threads.c',
  include_directories: internal_include,
  dependencies: [criterion, dependency('threads'), dependency('dl')],
)
run_conformance = find_program('run')

# A run has a module, its settings, and the device and the extras that it must report.
driver_runs = {}
if 'ucx' in driver_modules
  driver_runs += {
    'ucx-tcp': {
      'module': driver_modules['ucx'], 'env': ['UCX_TLS=tcp,self'],
      'device': 'tcp/', 'extras': 'rma atomics wake death copies',
    },
    'ucx-shm': {
      'module': driver_modules['ucx'], 'env': ['UCX_TLS=sm,self'],
      'device': '/memory', 'extras': 'rma atomics wake copies',
    },
  }
endif
if 'ofi' in driver_modules
  driver_runs += {
    'ofi-tcp': {
      'module': driver_modules['ofi'], 'env': ['FI_PROVIDER=net,tcp'],
      'device': '/eth0', 'extras': 'rma wake death copies',
    },
    'ofi-rxm': {
      'module': driver_modules['ofi'], 'env': ['FI_PROVIDER=tcp;ofi_rxm'],
      'device': 'tcp;ofi_rxm/eth0', 'extras': 'rma atomics wake death copies',
    },
  }
endif

foreach name, run : driver_runs
  test('driver-' + name, run_conformance,
    args: [conformance, '--jobs=2'],
    env: run['env'] + [
      'DRIVER_MODULE=' + run['module'].full_path(),
      'DRIVER_DEVICE=' + run['device'],
      'DRIVER_EXTRAS=' + run['extras'],
    ],
    depends: run['module'],
    suite: name == 'ofi-rxm' ? 'full' : 'unit',
    timeout: 240,
  )
endforeach
