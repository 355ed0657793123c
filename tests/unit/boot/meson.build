unit_sources += {'boot': files('test_boot.c', 'test_topology.c')}
