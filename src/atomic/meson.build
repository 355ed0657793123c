core_sources += files(
  'accumulate.c', 'job.c', 'kernel.c', 'listed.c', 'scalar.c', 'single.c', 'stripe.c', 'vector.c',
)
