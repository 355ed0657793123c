core_sources += files(
  'context.c', 'failure.c', 'link.c', 'offer.c', 'receive.c', 'survey.c', 'thread.c', 'wait.c',
)
