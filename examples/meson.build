example_programs = [
  executable('bfs', 'bfs.c', 'graph.c', dependencies: farside_dep),
  executable('heat', 'heat.c', dependencies: farside_dep),
  executable('kmers', 'kmers.c', 'sequence.c', 'file.c', dependencies: farside_dep),
  executable('linked', 'linked.c', dependencies: farside_dep),
  executable('randomaccess', 'randomaccess.c', dependencies: farside_dep),
  executable('sort', 'sort.c', dependencies: farside_dep),
  executable('tasks', 'tasks.c', dependencies: [farside_dep, dependency('threads')]),
  executable('wavefront', 'wavefront.c', dependencies: farside_dep),
  executable('wordcount', 'wordcount.c', 'text.c', 'file.c', dependencies: farside_dep),
]
shmem_example = executable('histogram', 'histogram.c', dependencies: shmem_dep)

gpu_example = []
if nvcc_links
  gpu_example = custom_target('heat-gpu', input: ['heat.c', 'heat_gpu.cu'], output: 'heat-gpu',
    depends: libfarside, depend_files: files('example.h', 'heat_gpu.h'),
    command: [nvcc, '-O2', '-DON_GPU', '@INPUT@', nvcc_with_farside, '-o', '@OUTPUT@'],
  )
endif
