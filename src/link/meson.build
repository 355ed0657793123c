core_sources += files(
  'context.c', 'failure.c', 'fill.c', 'link.c', 'liveness.c', 'loan.c', 'offer.c', 'receive.c', 'request.c',
  'stream.c', 'thread.c', 'wait.c',
)
