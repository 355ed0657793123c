foreach name : ['heat', 'randomaccess', 'wordcount']
  test(name, find_program('test_' + name),
    env: {'EXAMPLES': meson.project_build_root() / 'examples'},
    depends: example_programs + network_drivers,
    suite: 'examples',
    protocol: 'tap',
    timeout: 300,
  )
endforeach
