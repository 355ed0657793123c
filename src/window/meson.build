core_sources += files(
  'inbox.c', 'lane.c', 'query.c', 'regions.c', 'stats.c', 'transfer.c', 'window.c',
)
