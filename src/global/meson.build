core_sources += files('access.c', 'block.c', 'chunk.c', 'relay.c', 'start.c', 'symmetric.c')
