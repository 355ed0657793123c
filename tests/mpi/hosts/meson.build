# The MPIs that the backends are tested on. Each entry of tested_hosts is like one of mpi_hosts, and
# may also have:
#   env          settings that its programs need
#   launches     false if its jobs use the system's launcher
#   has_fortran  false if it has no Fortran bindings
#   runs_at_length  false if it gets only the short runs
fs = import('fs')

# One binary serves each ABI, so the one that was built for the system's MPI is tested on all.
tested_backends = get_option('mpi').allowed() ? {'abi': mpi_abi_backend} : {}
mpich_headers = []
foreach host : mpi_hosts
  if host['prefix'] == '' or host['abi'] not in tested_backends
    tested_backends += {host['abi']: host['backend']}
    if host['abi'] == 'mpich'
      mpich_headers = [host['mpi'].partial_dependency(compile_args: true)]
    endif
  endif
endforeach

tested_hosts = []
abi_headers = []
foreach host : mpi_hosts
  tested_hosts += host + {'backend': tested_backends[host['abi']]}
  if fs.is_file(host['prefix'] / 'include/mpi_abi.h')
    abi_headers = ['-DMPI_ABI', '-isystem', host['prefix'] / 'include']
  endif
endforeach

foreach prefix : get_option('mpi_prefixes') + get_option('test_mpis')
  # Intel MPI's run-time package has no headers, and its launcher can't start on the test hosts.
  is_intel = fs.is_file(prefix / 'bin/impi_info')
  host = {
    'prefix': prefix, 'has_fortran': false, 'runs_at_length': false,
    'launches': not is_intel,
    'env': is_intel ? {'I_MPI_ROOT': prefix, 'FI_PROVIDER': 'tcp'} : {},
  }
  link_args = ['-Wl,-rpath,' + prefix / 'lib', '-Wl,--allow-shlib-undefined']

  if prefix in get_option('test_mpis') and 'mpich' in tested_backends
    tested_hosts += host + {
      'name': fs.name(prefix), 'abi': 'mpich', 'backend': tested_backends['mpich'],
      'mpi': declare_dependency(
        dependencies: is_intel ? mpich_headers : [],
        compile_args: is_intel ? [] : ['-isystem', prefix / 'include'],
        link_args: [prefix / 'lib/libmpi.so', link_args],
      ),
    }
  endif
  # Intel's library of the standard ABI aborts on an error, even with MPI_ERRORS_RETURN.
  if abi_headers != [] and not is_intel and fs.is_file(prefix / 'lib/libmpi_abi.so')
    tested_hosts += host + {
      'name': fs.name(prefix) + '-abi', 'abi': 'abi', 'backend': mpi_abi_backend,
      'mpi': declare_dependency(
        compile_args: abi_headers,
        link_args: [prefix / 'lib/libmpi_abi.so', link_args],
      ),
    }
  endif
endforeach
