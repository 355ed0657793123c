core_sources += files(
  'context.c', 'failure.c', 'farewell.c', 'fill.c', 'link.c', 'liveness.c', 'loan.c', 'notice.c',
  'offer.c', 'receive.c', 'request.c', 'roster.c', 'stream.c', 'thread.c', 'wait.c',
)
