core_sources += files('buddy.c', 'heap.c', 'mapping.c')
