core_sources += files('regions.c', 'stats.c', 'wait.c', 'window.c')
