farside_bench = executable('farside-bench',
  'cases.c', 'data.c', 'limits.c', 'main.c', 'measure.c', 'probes.c', 'report.c', 'tcp.c', 'trial.c',
  dependencies: farside_dep,
  # The limits are plain loops, which must be vectorised in every type of build.
  override_options: ['optimization=3'],
  install: true,
)
subdir('mpi')
