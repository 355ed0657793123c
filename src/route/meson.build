core_sources += files(
  'answer.c', 'choose.c', 'complete.c', 'cross.c', 'device.c', 'device_answer.c', 'device_inbox.c',
  'inbox.c', 'keys.c', 'lane.c', 'lone.c', 'mapped.c', 'meet.c', 'message.c', 'native.c', 'nic.c',
  'notify.c', 'order.c', 'revoke.c', 'serve.c', 'shortcut.c', 'spans.c', 'stage.c', 'tenant.c',
  'transfer.c', 'types.c',
)
