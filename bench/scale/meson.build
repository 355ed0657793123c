executable('growth', 'growth.c', dependencies: farside_dep)
executable('calls', 'calls.c', dependencies: farside_dep)
