core_sources += files(
  'context.c', 'failure.c', 'link.c', 'liveness.c', 'loan.c', 'offer.c', 'receive.c', 'request.c',
  'stream.c', 'thread.c', 'wait.c',
)
