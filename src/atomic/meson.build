core_sources += files('accumulate.c', 'kernel.c', 'scalar.c', 'single.c', 'stripe.c', 'vector.c')
