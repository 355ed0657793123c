core_sources += files('info.c', 'memory.c', 'runtime.c')
