core_sources += files('agree.c', 'collective.c', 'mail.c', 'team.c')
