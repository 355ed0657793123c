install_options = {'protocol': 'tap', 'timeout': 900, 'is_parallel': false}
test('install', find_program('test_install'), args: meson.project_build_root(), suite: 'install',
  kwargs: install_options,
)
test('packages', find_program('test_packages'), suite: 'full', kwargs: install_options)
