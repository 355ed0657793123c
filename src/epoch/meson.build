core_sources += files(
  'access.c', 'epoch.c', 'fence.c', 'flush.c', 'grant.c', 'lock.c', 'pscw.c', 'signal.c',
)
