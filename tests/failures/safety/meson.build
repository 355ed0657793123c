safety = executable('safety',
  files(
    'buffer.c',
    'family.c',
    'hooks.c',
    'main.c',
    'steer.c',
    'test_abandon.c',
    'test_accumulate.c',
    'test_counting.c',
    'test_lending.c',
    'test_promises.c',
    'test_revoke.c',
    'test_waking.c',
    'traffic.c',
  ),
  link_with: job_library,
  dependencies: [checked_dep, dependency('threads')],
  export_dynamic: true,
)

# How much of each family a quick run covers. These beds have all four routes between them.
quick_cover = {'shm': 'values', 'ucx': 'values', 'ofi-native-mixed': 'known'}

foreach bed : beds
  if bed[1] != '' and bed[1] not in driver_modules
    continue
  endif
  ahead = ['TESTBED_TAP=1', bed[3], hosts.full_path(), bed[2].to_string(), safety]
  where = '--hosts=@0@'.format(bed[2])
  common = {'depends': network_drivers, 'protocol': 'tap', 'is_parallel': false}

  if bed[0] in quick_cover
    test('safety-' + bed[0], in_bed, args: [ahead, quick_cover[bed[0]], where],
      suite: bed[0] == 'shm' ? 'failures' : ['failures', 'similar'], timeout: 300, kwargs: common,
    )
  endif
  test('safety-' + bed[0] + '-full', in_bed,
    args: [ahead, bed[0] == 'shm' ? 'triples' : 'pairs', where],
    suite: 'full', timeout: 1800, kwargs: common,
  )
endforeach
