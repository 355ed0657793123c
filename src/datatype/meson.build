core_sources += files(
  'array.c', 'construct.c', 'copy.c', 'cursor.c', 'draft.c', 'flatten.c', 'pack.c', 'reduce.c',
  'restore.c', 'serialize.c', 'shape.c', 'type.c',
)
