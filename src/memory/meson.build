core_sources += files(
  'adopt.c', 'arena.c', 'heap.c', 'mapping.c', 'move.c', 'pool.c', 'span.c', 'survey.c',
)
