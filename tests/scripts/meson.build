foreach name : ['layers', 'tally', 'testbed']
  test(name, find_program('test_' + name), suite: 'scripts', protocol: 'tap', timeout: 120)
endforeach
test('abi', find_program('test_abi'), suite: 'scripts', protocol: 'tap', timeout: 120)
