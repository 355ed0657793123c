core_sources += files(
  'holder.c', 'inbox.c', 'lane.c', 'query.c', 'regions.c', 'stats.c', 'timeline.c', 'transfer.c',
  'window.c',
)
