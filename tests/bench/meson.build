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

foreach host : mpi_hosts
  if host['name'] == 'openmpi'
    lossy_cases = executable('lossy-cases', 'lossy_mpi.c',
      objects: peer_cases['openmpi'].extract_all_objects(recursive: false),
      dependencies: host['mpi'],
    )
    test('bench-peers', find_program('peers'),
      args: [host['backend'], peer_cases['openmpi'], lossy_cases],
      suite: 'bench',
      protocol: 'tap',
      timeout: 300,
    )
  endif
endforeach
