lossy_bench = executable('lossy-bench', 'lossy.c',
  objects: farside_bench.extract_all_objects(recursive: false),
  dependencies: farside_dep,
)
test('bench', find_program('smoke'),
  args: [launch.full_path(), farside_bench, lossy_bench],
  suite: 'ranks',
  protocol: 'tap',
  timeout: 300,
)
