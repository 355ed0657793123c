exchange = executable('exchange', 'exchange.c', dependencies: core_dep)
