core_sources += files('agree.c', 'ballot.c', 'collective.c', 'hall.c', 'pipe.c', 'team.c')
