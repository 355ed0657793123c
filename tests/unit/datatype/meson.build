unit_sources += {
  'datatype': check_sources + files('types.c', 'test_random.c'),
}
