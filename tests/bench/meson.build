lossy_bench = executable('lossy-bench', 'lossy.c',
  objects: farside_bench.extract_all_objects(recursive: false),
  dependencies: [farside_dep, dependency('threads')],
)
test('bench', find_program('smoke'),
  args: [farside_bench, lossy_bench],
  depends: network_drivers,
  suite: 'bench',
  protocol: 'tap',
  timeout: 300,
)
test('bench-pgas', launch,
  args: [pgas_bench, 'histogram', 'gather', 'calls', 'alltoall:4000', 'scan', 'broadcast:100000'],
  suite: 'bench', timeout: 300,
)

foreach host : mpi_hosts
  if host['name'] == 'openmpi'
    lossy_cells = executable('lossy-cells', 'lossy_mpi.c',
      objects: grid_cells['openmpi'].extract_all_objects(recursive: false),
      dependencies: host['mpi'],
    )
    test('bench-grid', find_program('grid'),
      args: [host['backend'], grid_cells['openmpi'], lossy_cells],
      suite: ['bench', 'full'],
      protocol: 'tap',
      timeout: 300,
    )
  endif
endforeach

shmem_bench_cases = []
foreach name : ['p', 'p-rate', 'g', 'put', 'get', 'iput', 'add-rate', 'fetch-add', 'compare-swap',
  'ping-pong', 'lock', 'lock-contended', 'barrier', 'reduce']
  shmem_bench_cases += name + ':statics:80'
endforeach
test('bench-shmem', launch, args: ['MOST_ROUNDS=64', shmem_bench, shmem_bench_cases],
  suite: 'bench', timeout: 300,
)
