core_sources += files(
  'copy.c', 'error.c', 'lock.c', 'log.c', 'map.c', 'pool.c', 'race.c', 'settings.c', 'shield.c',
  'sized.c', 'table.c', 'trace.c',
)
