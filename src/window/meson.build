core_sources += files(
  'holder.c', 'inbox.c', 'lane.c', 'query.c', 'regions.c', 'stats.c', 'transfer.c', 'window.c',
)
