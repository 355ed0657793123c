core_sources += files(
  'available.c', 'bell.c', 'buddy.c', 'cross.c', 'driver.c', 'extent.c', 'handover.c', 'heap.c',
  'mapping.c', 'node.c',
)
