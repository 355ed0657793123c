foreach host : mpi_hosts
  executable('crowd-' + host['name'], 'crowd.c', dependencies: host['mpi'])
endforeach

# Debian builds Global Arrays for its own Open MPI.
arrays_deps = []
has_arrays = true # Meson would remember a missing header even after it has been installed.
foreach library : ['ga-openmpi', 'armci-openmpi', 'scalapack-openmpi', 'lapack', 'blas', 'gfortran', 'm']
  arrays_deps += cc.find_library(library, required: false)
  has_arrays = has_arrays and arrays_deps[-1].found()
endforeach
foreach host : mpi_hosts
  if has_arrays and host['name'] == 'openmpi'
    executable('arrays', 'arrays.c', dependencies: [arrays_deps, host['mpi']])
  endif
endforeach
