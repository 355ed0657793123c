core_sources += files(
  'context.c', 'failure.c', 'link.c', 'offer.c', 'receive.c', 'thread.c', 'wait.c',
)
