core_sources += files(
  'context.c', 'failure.c', 'link.c', 'receive.c', 'thread.c', 'wait.c',
)
