core_sources += files(
  'available.c', 'bell.c', 'card.c', 'children.c', 'commit.c', 'cross.c', 'extent.c', 'handover.c',
  'muster.c', 'node.c', 'share.c', 'space.c', 'visit.c', 'whole.c',
)
