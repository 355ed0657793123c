# For the lint and the tests. `compare` builds its own with each MPI's compiler.
peer_cases = {}
foreach host : mpi_hosts
  peer_cases += {
    host['name']: executable('cases-' + host['name'], 'cases.c', dependencies: host['mpi']),
  }
endforeach
