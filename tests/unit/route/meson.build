unit_sources += {'route': check_sources + files('test_lone.c')}
