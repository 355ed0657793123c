suite_program = executable('suite',
  files(
    'harness/check.c',
    'harness/data.c',
    'harness/embed.c',
    'harness/main.c',
    'harness/watchdog.c',
    'harness/window.c',
    'test_transfer.c',
  ),
  dependencies: [farside_dep, dependency('threads')],
  build_by_default: false,
)
