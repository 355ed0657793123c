core_sources += files('context.c', 'info.c', 'layers.c', 'life.c', 'memory.c', 'start.c')
