core_sources += files('context.c', 'info.c', 'memory.c', 'runtime.c')
