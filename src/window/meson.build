core_sources += files(
  'adoption.c', 'device.c', 'lease.c', 'regions.c', 'shortcut.c', 'stats.c', 'wait.c', 'watchers.c',
  'window.c',
)
