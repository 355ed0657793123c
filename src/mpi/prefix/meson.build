# The backends for the MPIs of -Dmpi_prefixes. They have the same file names as those for the
# system's MPIs, so they need a folder of their own.
fs = import('fs')
foreach prefix : get_option('mpi_prefixes')
  if not fs.is_absolute(prefix) or not fs.is_file(prefix / 'include/mpi.h')
    error('mpi_prefixes has "@0@", but needs an absolute path with include/mpi.h'.format(prefix))
  endif

  headers = ['-isystem', prefix / 'include']
  if cc.get_define('OPEN_MPI', prefix: '#include <mpi.h>', args: headers) != ''
    abi = 'openmpi'
  elif cc.get_define('MPICH_VERSION', prefix: '#include <mpi.h>', args: headers) != ''
    abi = 'mpich'
  else
    error('the MPI in @0@ has neither the ABI of Open MPI nor that of MPICH'.format(prefix))
  endif
  foreach other : mpi_hosts
    if other['abi'] == abi
      error('mpi_prefixes has two MPIs of one ABI: @0@ and @1@'.format(other['prefix'], prefix))
    endif
  endforeach

  libdir = prefix / (fs.is_file(prefix / 'lib64/libmpi.so') ? 'lib64' : 'lib')
  mpi = declare_dependency(
    compile_args: headers,
    link_args: [libdir / 'libmpi.so', '-Wl,-rpath,' + libdir, '-Wl,--allow-shlib-undefined'],
  )
  backend = shared_library('farside-mpi-' + abi, mpi_sources,
    dependencies: [mpi_backend_deps, mpi.partial_dependency(compile_args: true)],
    install: true,
    kwargs: mpi_backend_options,
  )
  mpi_hosts += {
    'name': abi + '-prefix', 'abi': abi, 'prefix': prefix, 'mpi': mpi, 'backend': backend,
  }
endforeach
