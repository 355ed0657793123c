farside_info = executable('farside-info',
  'info/advice.c', 'info/check.c', 'info/gather.c', 'info/json.c', 'info/main.c', 'info/text.c',
  'info/trial.c',
  dependencies: farside_dep,
  install: true,
  install_rpath: tool_rpath,
)
