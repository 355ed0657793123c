job_library = static_library('job', 'job.c', 'scene.c', dependencies: checked_dep)
failures = executable('failures', 'main.c', 'test_confinement.c', 'test_death.c', 'test_hang.c',
  link_with: job_library,
  dependencies: [checked_dep, dependency('threads')],
)

buffers = executable('buffers', 'test_buffers.c', link_with: job_library, dependencies: checked_dep)

# Each row: a name, the driver module that it needs, hosts, settings, and the cases of a quick run.
over_ucx = ['FARSIDE_TRANSPORT=shm,ucx', 'UCX_TLS=tcp,self']
over_ofi = ['FARSIDE_TRANSPORT=shm,ofi', 'FI_PROVIDER=net,tcp']
old_ucx = ucx_version.version_compare('<1.14') ? ['PUTS_ARE_OLD_UCXS=1'] : []
# UCX reads unset fields of its answer to an emulated get if the asker dies. This makes them zeros,
# where Meson would have malloc() fill them with a random byte.
old_ucx += 'MALLOC_PERTURB_=255'
beds = [
  ['shm', '', 1, ['FARSIDE_TRANSPORT=shm'], ['death', 'stopped', 'hang', 'confined']],
  ['ucx', 'ucx', 3, over_ucx, ['amid_puts', 'window_lock', 'flush_and', 'finalize', 'results']],
  ['ofi', 'ofi', 3, over_ofi, ['amid_puts', 'by_tests', 'cycle']],
  ['shm-unthreaded', '', 1, ['FARSIDE_TRANSPORT=shm', 'FARSIDE_PROGRESS_THREAD=0'], []],
  ['ucx-mixed', 'ucx', 2, over_ucx, []],
  ['ucx-native', 'ucx', 3, [over_ucx, 'FARSIDE_RMA=native', old_ucx], ['long_get']],
  ['ucx-unthreaded', 'ucx', 3, [over_ucx, 'FARSIDE_PROGRESS_THREAD=0'], []],
  ['ofi-native-mixed', 'ofi', 2, [over_ofi, 'FARSIDE_RMA=native'], []],
  ['ofi-rxm', 'ofi', 3, ['FARSIDE_TRANSPORT=shm,ofi', 'FI_PROVIDER=tcp;ofi_rxm'], []],
]

can_inject = cc.has_function('_dl_find_object')
if can_inject
  exhaustion = executable('exhaustion', 'faults.c', 'test_exhaustion.c',
    link_with: job_library,
    dependencies: [checked_dep, dependency('dl')],
    c_args: '-fno-builtin',
    export_dynamic: true,
  )
endif

in_bed = find_program('env')
foreach bed : beds
  if bed[1] != '' and bed[1] not in driver_modules
    continue
  endif
  ahead = ['TESTBED_TAP=1', bed[3], hosts.full_path(), bed[2].to_string()]
  where = '--hosts=@0@'.format(bed[2])
  common = {'depends': network_drivers, 'protocol': 'tap', 'is_parallel': false}

  if bed[4].length() > 0
    test('failures-' + bed[0], in_bed, args: [ahead, failures, where, bed[4]],
      suite: 'failures', timeout: 300, kwargs: common,
    )
  endif
  if bed[0] != 'shm'
    test('failures-' + bed[0] + '-full', in_bed, args: [ahead, failures, where],
      suite: 'full', timeout: 900, kwargs: common,
    )
  endif
  if bed[0] in ['shm', 'ucx', 'ofi', 'ucx-native']
    test('buffers-' + bed[0], in_bed, args: [ahead, buffers, where],
      suite: bed[0] == 'shm' ? 'failures' : 'full', timeout: 300, kwargs: common,
    )
  endif
  if can_inject and bed[0] in ['shm', 'ucx-native', 'ofi-native-mixed']
    test('exhaustion-' + bed[0], in_bed, args: [ahead, exhaustion, where],
      suite: bed[0] == 'shm' ? 'failures' : 'full', timeout: 1800, kwargs: common,
    )
  endif
endforeach

subdir('safety')

# The suite's cases, on a driver that delays, reorders and refuses.
unruly = find_program('unruly')
unruly_module = shared_module('unruly', 'unruly.c',
  include_directories: internal_include,
  dependencies: dependency('dl'),
)
foreach name, module : driver_modules
  settings = name == 'ucx' ? over_ucx : [over_ofi, 'FARSIDE_RMA=native']
  wrapped = [libfarside_checked, unruly_module, module]
  job = [launch.full_path(), '--tap', '--timeout', '0', '--hosts', '2', '--ranks', '3', settings,
    suite_program]
  common = {'protocol': 'tap', 'is_parallel': false}

  if name == 'ucx'
    test('unruly-' + name, unruly, args: [wrapped, job, '--flavor=allocated', 'model'],
      suite: 'failures', timeout: 300, kwargs: common,
    )
  endif
  test('unruly-' + name + '-full', unruly,
    args: [wrapped, job, 'atomicity', 'dynamic', 'eager', 'fence', 'lock', 'lock_order', 'model',
      'pscw', 'starvation', 'threads'],
    suite: 'full', timeout: 1800, kwargs: common,
  )
endforeach
