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
