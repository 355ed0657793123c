pgas_bench = executable('pgas-farside', 'farside.c', 'main.c', dependencies: farside_dep)

# For the lint. bench/grid/pgas builds its own with each MPI's compiler.
foreach host : mpi_hosts
  executable('pgas-' + host['name'], 'main.c', 'mpi.c', dependencies: host['mpi'])
endforeach
