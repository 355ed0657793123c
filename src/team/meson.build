core_sources += files('agree.c', 'collective.c', 'pipe.c', 'team.c')
