unit_sources += {
  'datatype': files('../check.c', 'types.c', 'test_random.c') + support_sources,
}
