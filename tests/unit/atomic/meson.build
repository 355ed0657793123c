unit_sources += {
  'atomic': files(
    'reference.c', 'segment.c', 'test_accumulate.c', 'test_kernel.c', 'test_single.c',
    'test_stripe.c', 'test_threads.c',
  ),
}
