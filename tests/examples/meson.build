foreach example : example_programs
  lossy = executable('lossy-' + example.name(), 'lossy.c',
    objects: example.extract_all_objects(recursive: false),
    dependencies: [farside_dep, dependency('dl'), dependency('threads')],
  )
  test(example.name(), find_program('test_' + example.name()),
    args: [example, lossy],
    depends: network_drivers,
    suite: 'examples',
    protocol: 'tap',
    timeout: 300,
  )
endforeach

test('histogram', find_program('test_histogram'), args: shmem_example, depends: network_drivers,
  suite: 'examples', protocol: 'tap',
)
