launch_options = {
  'env': {'PROGRAMS': meson.current_build_dir()},
  'depends': network_drivers + [
    executable('exchange', 'exchange.c', dependencies: core_dep),
    executable('job', 'job.c', dependencies: farside_dep),
  ],
  'protocol': 'tap',
  'timeout': 300,
}

test('start', find_program('test_start'), suite: 'launch', kwargs: launch_options)
foreach launcher, suites : {
  'openmpi': [], 'hydra': [], 'prterun': ['full'], 'srun': ['full'], 'srun-pmi2': ['full'],
}
  test(launcher, find_program('test_launcher'),
    args: launcher,
    suite: ['launch'] + suites,
    kwargs: launch_options,
  )
endforeach
