unit_sources += {
  'base': check_sources + files(
    'test_error.c', 'test_map.c', 'test_race.c', 'test_range.c', 'test_settings.c', 'test_sized.c',
    'test_table.c', 'test_util.c',
  ),
}
