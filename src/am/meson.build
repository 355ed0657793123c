core_sources += files(
  'call.c', 'dispatch.c', 'exchange.c', 'hold.c', 'pile.c', 'put.c', 'quiesce.c', 'receive.c',
  'rendezvous.c', 'send.c', 'service.c',
)
