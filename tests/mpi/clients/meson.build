# Adds to `clients` the programs that use a library on top of the system's Open MPI.
python = find_program('/usr/bin/python3', required: false)
if python.found() and run_command(python, '-c', 'import mpi4py', check: false).returncode() == 0
  # Run so, an exception on one rank aborts the job.
  clients += {'mpi4py': [python.full_path(), '-m', 'mpi4py', meson.current_source_dir() / 'windows.py']}
else
  missing += {'mpi4py': 'it needs python3-mpi4py'}
endif

coarrays = cc.find_library('caf_openmpi', required: false)
if has_fortran and coarrays.found()
  clients += {'OpenCoarrays': custom_target(
    input: 'coarrays.f90',
    output: 'coarrays',
    command: [fortran, '-fcoarray=lib', '-lcaf_openmpi'],
    env: fortran_env,
  )}
else
  missing += {'OpenCoarrays': 'it needs gfortran and libcoarrays-openmpi-dev'}
endif

if has_arrays
  clients += {'Global Arrays': executable('global_arrays', 'global_arrays.c',
    dependencies: [arrays_deps, host['mpi']],
  )}
else
  missing += {'Global Arrays': 'it needs libglobalarrays-dev, libarmci-mpi-dev and ScaLAPACK'}
endif
