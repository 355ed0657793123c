unit_sources += {
  'datatype': check_sources + files(
    'types.c', 'test_construct.c', 'test_copy.c', 'test_limits.c', 'test_random.c',
    'test_refusals.c', 'test_serial.c',
  ),
}
