core_sources += files(
  'dispatch.c', 'exchange.c', 'quiesce.c', 'receive.c', 'rendezvous.c', 'send.c',
)
