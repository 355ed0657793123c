core_sources += files(
  'dispatch.c', 'exchange.c', 'pile.c', 'put.c', 'quiesce.c', 'receive.c', 'rendezvous.c', 'send.c',
)
