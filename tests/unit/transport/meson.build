unit_sources += {
  'transport': check_sources + files(
    'alone.c', 'test_available.c', 'test_bell.c', 'test_cross.c', 'test_heap.c',
    'test_ring.c', 'test_shm_driver.c', 'test_space.c', 'test_span.c',
  ),
}
