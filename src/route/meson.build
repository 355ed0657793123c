core_sources += files(
  'answer.c', 'choose.c', 'complete.c', 'cross.c', 'inbox.c', 'keys.c', 'lane.c', 'meet.c', 'mapped.c', 'message.c',
  'native.c', 'nic.c', 'notify.c', 'order.c', 'revoke.c', 'serve.c', 'shortcut.c',
  'spans.c', 'tenant.c', 'transfer.c', 'types.c',
)
