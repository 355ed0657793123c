farside_bench = executable('farside-bench',
  'cases.c', 'data.c', 'limits.c', 'main.c', 'measure.c', 'messages.c', 'packing.c', 'probes.c',
  'report.c', 'tcp.c', 'threads.c', 'trial.c',
  dependencies: [farside_dep, dependency('threads')],
  # The limits are plain loops, which must be vectorised in every type of build.
  override_options: ['optimization=3'],
  install: true,
  install_rpath: tool_rpath,
)
subdir('mpi')
subdir('grid')
subdir('peers')
subdir('pgas')
subdir('scale')
subdir('shmem')

gpu_bench = []
if nvcc_links
  gpu_bench = custom_target('gpu', input: 'gpu.cc', output: 'gpu', depends: libfarside,
    command: [nvcc, '-O2', '--cudart=none', '@INPUT@', '-lcuda', nvcc_with_farside, '-o', '@OUTPUT@'],
  )
endif
