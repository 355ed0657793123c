# fuzz.h says how to run the fuzzers.
foreach name : ['datatype', 'message', 'settings']
  harness = files(name + '.c', '../support/basics.c')
  test('corpus-' + name,
    executable('replay-' + name, harness, 'replay.c', dependencies: core_dep),
    args: meson.current_source_dir() / 'corpus' / name,
    suite: 'unit',
  )
  if cc.get_id() == 'clang' and '-fsanitize=fuzzer-no-link' in get_option('c_args')
    executable('fuzz-' + name, harness, dependencies: core_dep, link_args: '-fsanitize=fuzzer')
  endif
endforeach
