core_sources += files(
  'access.c', 'cue.c', 'far.c', 'fence.c', 'flush.c', 'grant.c', 'lock.c', 'pscw.c', 'timeline.c',
  'turnstile.c',
)
