executable('growth', 'growth.c', dependencies: farside_dep)
