# For the lint and the tests. `compare` builds its own with each MPI's compiler.
grid_cells = {}
foreach host : mpi_hosts
  grid_cells += {
    host['name']: executable('cells-' + host['name'], 'check.c', 'main.c', 'trial.c', 'work.c',
      dependencies: host['mpi'],
    ),
  }
endforeach
