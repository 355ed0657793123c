core_sources += files(
  'available.c', 'bell.c', 'cross.c', 'extent.c', 'handover.c', 'node.c', 'visit.c',
)
