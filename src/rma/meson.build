core_sources += files(
  'accumulate.c', 'check.c', 'create.c', 'derived.c', 'free.c', 'issue.c', 'put.c', 'query.c', 'scale.c',
  'signal.c', 'watch.c',
)
