test('trace', find_program('test_trace'),
  args: executable('traced', 'traced.c', dependencies: checked_dep),
  depends: network_drivers,
  suite: 'trace', protocol: 'tap', timeout: 120,
)
