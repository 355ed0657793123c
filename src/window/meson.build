core_sources += files('regions.c', 'shortcut.c', 'stats.c', 'wait.c', 'watchers.c', 'window.c')
