core_sources += files('arena.c', 'heap.c', 'mapping.c', 'pool.c', 'span.c')
