unit_sources += {'link': check_sources + files('test_guards.c')}
