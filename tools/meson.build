farside_info = executable('farside-info', 'info/gather.c', 'info/json.c', 'info/main.c', 'info/text.c',
  dependencies: farside_dep,
  install: true,
  install_rpath: tool_rpath,
)
