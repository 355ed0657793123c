core_sources += files(
  'accumulate.c', 'create.c', 'direct.c', 'nic.c', 'notify.c', 'operation.c', 'peers.c', 'put.c',
  'send.c', 'serve.c', 'stream.c', 'types.c', 'watch.c',
)
