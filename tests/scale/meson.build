# It has PMIx's name, so that Farside finds it loaded already.
stage = shared_library('pmix', 'launcher.c', 'mirror.c',
  soversion: '2',
  include_directories: internal_include,
  dependencies: [pmix.as_system().partial_dependency(compile_args: true), dependency('threads')],
)
simulate = executable('simulate', 'simulate.c', '../support/usage.c',
  include_directories: '../support',
  link_with: stage,
  dependencies: farside_dep,
)

foreach per_node, suites : {'1': [], '8': [], '125': ['full']}
  test('100000-ranks-' + per_node + '-a-node', find_program('../failures/with_module'),
    args: [libfarside, stage, 'ucx', simulate, '100000', per_node],
    env: ['FARSIDE_TIMEOUT=100', 'MALLOC_PERTURB_=0'],
    suite: ['scale'] + suites, timeout: 300,
  )
endforeach
