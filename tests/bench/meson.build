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
