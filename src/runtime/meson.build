core_sources += files('context.c', 'host.c', 'info.c', 'layers.c', 'life.c', 'memory.c', 'start.c')
