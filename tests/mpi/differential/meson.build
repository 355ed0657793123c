differential_sources = files(
  'batch.c', 'callback.c', 'collective.c', 'comm.c', 'dice.c', 'element.c', 'epoch.c', 'fork.c',
  'main.c', 'memory.c', 'operation.c', 'poll.c', 'record.c', 'shape.c', 'traffic.c', 'window.c',
)
test_differential = find_program('test_differential')

# The runner's words for the system's MPIs, for those that run plain, and for all.
system_words = []
plain_words = []
all_words = []
foreach host : tested_hosts
  if not host.get('launches', true)
    continue
  endif
  is_system = host['prefix'] == ''
  openmpi_launcher = is_system ? 'openmpi' : 'prterun'
  words = [
    host['abi'],
    host['abi'] == 'openmpi' ? openmpi_launcher : 'hydra',
    is_system ? 'system' : host['prefix'],
    host['backend'],
    executable('differential-' + host['name'], differential_sources, dependencies: host['mpi']),
  ]
  all_words += words
  system_words += is_system ? words : []
  # The tame programs avoid the faults of these three. Open MPI 5 lacks the osc/pt2pt that they use.
  plain_words += host['name'] in ['openmpi', 'mpich', 'mpich-prefix'] ? words : []
endforeach

# Mode, seeds, ranks, MPIs, and whether it is a long run.
foreach run : [
  ['tame', 1, 2, system_words, false],
  ['untamed', 1, 2, system_words, false],
  ['tame', 30, 2, plain_words, true],
  ['untamed', 10, 3, all_words, true],
]
  if run[3].length() > 0
    test('differential, @1@, @2@ ranks, seeds up to @0@'.format(run[1], run[0], run[2]),
      test_differential,
      args: [run[0], run[1].to_string(), run[2].to_string(), run[3]],
      suite: run[4] ? ['mpi', 'full'] : ['mpi'],
      timeout: run[4] ? 1800 : 300,
      depends: network_drivers, protocol: 'tap', is_parallel: false,
    )
  endif
endforeach
