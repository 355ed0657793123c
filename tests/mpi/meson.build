# The system's MPIs are tested in the suite "mpi". The others, and the long runs, are in "full" as
# well.
case_sources = files(
  'cases/harness.c',
  'cases/test_callback.c',
  'cases/test_datatype.c',
  'cases/test_epoch.c',
  'cases/test_error.c',
  'cases/test_leniency.c',
  'cases/test_load.c',
  'cases/test_lock.c',
  'cases/test_memory.c',
  'cases/test_notify.c',
  'cases/test_operation.c',
  'cases/test_request.c',
  'cases/test_threads.c',
  'cases/test_window.c',
)
test_client = find_program('test_client')
test_loading = find_program('test_loading')
test_sessions = find_program('test_sessions')
shell = find_program('sh')
gfortran = find_program('gfortran', required: false)

# The arguments of a shell that reports a skip, ahead of the reason.
skip_args = ['-c', 'echo "1..0 # SKIP $0"']
if mpi_hosts.length() == 0
  test('backend', shell, args: [skip_args, 'no MPI was found'], suite: 'mpi', protocol: 'tap')
endif

subdir('hosts')
foreach host : tested_hosts
  name = host['name']
  backend = host['backend']
  is_system = host['prefix'] == ''
  suite = is_system ? ['mpi'] : ['mpi', 'full']
  launcher = {'openmpi': is_system ? 'openmpi' : 'prterun'}.get(host['abi'], 'hydra')
  env = environment({'BACKEND': backend.full_path(), 'LAUNCHER': launcher} + host.get('env', {}))
  if not is_system and host.get('launches', true)
    env.prepend('PATH', host['prefix'] / 'bin')
  endif
  # The ranks of one job already outnumber the cores of a small machine.
  options = {
    'protocol': 'tap', 'env': env, 'depends': [backend, network_drivers],
    'is_parallel': false,
  }

  # The spy has to come before the host in the order of loading.
  spy = shared_library('spy-' + name, 'cases/spy.c',
    dependencies: [host['mpi'].partial_dependency(compile_args: true), dependency('dl')],
  )
  cases = executable('cases-' + name, case_sources,
    link_with: spy,
    include_directories: public_include,
    dependencies: [host['mpi'], dependency('threads')],
  )

  # Group, hosts, ranks, whether it is a long run, and the words ahead of the program.
  jobs = []
  foreach hosts_used : [1, 2]
    foreach group : ['calls', 'load', 'threads']
      jobs += [[group, hosts_used, group == 'threads' ? 2 : 4, false, []]]
    endforeach
    jobs += [['memory', hosts_used, 2, false, []]]
    jobs += [
      ['calls', hosts_used, 1 + 2 * hosts_used, true, []],
      ['load', hosts_used, 4, true, []],
      ['threads', hosts_used, 2, true, []],
      ['limits', hosts_used, 2, true, []],
    ]
  endforeach
  # Only a job of two hosts is sure to have a /dev/shm of its own.
  shrink = [shell.full_path(), '-c', 'mount -o remount,size=64m tmpfs /dev/shm && exec "$@"', 'sh']
  jobs += [['small_shm', 2, 4, false, shrink]]

  foreach job : jobs
    if job[3] and not host.get('runs_at_length', true)
      continue
    endif
    test('@0@ @1@@2@, @3@ ranks on @4@'.format(name, job[0], job[3] ? ' at length' : '', job[2],
        job[1] == 1 ? 'one host' : 'two hosts'),
      launch,
      args: [
        '--tap', '--launcher', launcher, '--hosts', job[1].to_string(),
        '--ranks', job[2].to_string(), '--timeout', job[3] ? '600' : '120',
        job[4], 'env', 'LD_PRELOAD=' + backend.full_path(), cases, job[3] ? '--full' : [], job[0],
      ],
      suite: job[3] ? ['mpi', 'full'] : suite,
      timeout: job[3] ? 620 : 140,
      kwargs: options,
    )
  endforeach

  lifecycle = {'include_directories': public_include, 'dependencies': host['mpi']}
  loading_args = [
    executable('lifecycle-' + name, 'lifecycle.c', kwargs: lifecycle),
    executable('linked-' + name, 'lifecycle.c', link_with: backend, kwargs: lifecycle),
    shared_library('profiler-' + name, 'profiler.c', dependencies: [host['mpi'], dependency('dl')]),
  ]
  foreach abi, other : tested_backends
    loading_args += abi != host['abi'] ? [other] : []
  endforeach
  test(name + ' loading', test_loading, args: loading_args,
    suite: host['abi'] == 'openmpi' ? ['mpi', 'full'] : suite, timeout: 300, kwargs: options,
  )
  test(name + ' sessions', test_sessions,
    args: executable('sessions-' + name, 'sessions.c', dependencies: host['mpi']),
    suite: suite, timeout: 300, kwargs: options,
  )
  if is_system
    test(name + ' loading, with 100 runs to finalize', find_program('env'),
      args: ['FINALIZE_RUNS=100', test_loading.full_path(), loading_args],
      suite: ['mpi', 'full'], timeout: 900, kwargs: options,
    )
  endif

  if not host.get('has_fortran', true)
    continue
  endif
  clients = {} # The command of each.
  missing = {} # Why each of the others can't be built here.

  # Fortran is compiled by the MPI's own wrapper, so that the project needs no Fortran compiler.
  wrapper = find_program(
    is_system ? ['mpifort.' + host['abi']] : [host['prefix'] / 'bin/mpifort'], required: false,
  )
  has_fortran = wrapper.found() and gfortran.found()
  if has_fortran
    fortran = [wrapper, '-o', '@OUTPUT@', '@INPUT@']
    fortran += is_system ? [] : ['-Wl,-rpath,' + host['prefix'] / 'lib']
    fortran_env = {'OMPI_FC': gfortran.full_path(), 'MPICH_FC': gfortran.full_path()}
    reads_modules = run_command(wrapper, '-fsyntax-only', files('clients/modules.f90'),
      env: fortran_env, check: false,
    ).returncode() == 0
    # Without interfaces, one subroutine gets buffers of several types, which gfortran warns of.
    foreach binding, flags : {
      'mpif.h': ['-fallow-argument-mismatch', '-w'],
      'mpi': ['-DUSE_MODULE', '-fallow-argument-mismatch', '-w'],
      'mpi_f08': ['-DUSE_F08'],
    }
      if binding != 'mpif.h' and not reads_modules
        missing += {'Fortran ' + binding: 'gfortran cannot read the modules of this MPI'}
        continue
      endif
      clients += {'Fortran ' + binding: custom_target(
        input: 'clients/binding.F90',
        output: 'binding-@0@-@1@'.format(binding.underscorify(), name),
        command: [fortran, flags],
        env: fortran_env,
      )}
    endforeach
  else
    missing += {'Fortran': 'it needs gfortran and the mpifort of this MPI'}
  endif

  # Debian builds the other clients for its own Open MPI.
  if name == 'openmpi'
    subdir('clients')
    test(name + ' NWChem', find_program('test_nwchem'), suite: ['mpi', 'full'], timeout: 300,
      kwargs: options,
    )
  endif

  foreach client, command : clients
    test(name + ' ' + client, test_client, args: command, suite: suite, timeout: 220,
      kwargs: options,
    )
  endforeach
  foreach client, reason : missing
    test(name + ' ' + client, shell, args: [skip_args, reason], suite: suite, protocol: 'tap')
  endforeach
endforeach
subdir('differential')
