core_sources += files(
  'available.c', 'bell.c', 'children.c', 'commit.c', 'cross.c', 'extent.c', 'handover.c', 'node.c',
  'share.c', 'space.c', 'visit.c', 'whole.c',
)
