suite_program = executable('suite',
  files(
    'harness/check.c',
    'harness/data.c',
    'harness/device_window.c',
    'harness/elements.c',
    'harness/embed.c',
    'harness/gpu.c',
    'harness/main.c',
    'harness/messages.c',
    'harness/mirror.c',
    'harness/order.c',
    'harness/shape.c',
    'harness/statistics.c',
    'harness/steer.c',
    'harness/threads.c',
    'harness/watchdog.c',
    'harness/window.c',
    'test_adoption.c',
    'test_atomicity.c',
    'test_backlog.c',
    'test_collectives.c',
    'test_contexts.c',
    'test_counts.c',
    'test_credits.c',
    'test_crowd.c',
    'test_device.c',
    'test_device_rules.c',
    'test_dynamic.c',
    'test_eager.c',
    'test_failure.c',
    'test_fence.c',
    'test_global.c',
    'test_handlers.c',
    'test_holding.c',
    'test_landing.c',
    'test_large.c',
    'test_lifecycle.c',
    'test_lock.c',
    'test_lock_order.c',
    'test_lone.c',
    'test_memory.c',
    'test_messages.c',
    'test_model.c',
    'test_ops.c',
    'test_progress.c',
    'test_pscw.c',
    'test_quiesce.c',
    'test_races.c',
    'test_refusals.c',
    'test_request.c',
    'test_routes.c',
    'test_services.c',
    'test_shortcuts.c',
    'test_signals.c',
    'test_starvation.c',
    'test_states.c',
    'test_team.c',
    'test_threads.c',
    'test_transfer.c',
    'test_typed.c',
    'test_window.c',
  ),
  support_sources, '../support/usage.c',
  include_directories: internal_include, # Only for cuda/api.h.
  dependencies: [checked_dep, dependency('threads'), dependency('dl')],
  build_by_default: criterion.found(),
)
if not criterion.found()
  subdir_done()
endif

own_memory = ['--flavor=malloc', '--flavor=dynamic']
# Where no two ranks share memory, the other flavours take the same routes as these.
remote_flavors = ['--flavor=allocated', '--flavor=dynamic']
crowded = ['collectives', 'eager', 'fence', 'lock', 'lock_order', 'model', 'pscw', 'starvation',
  'team', 'window']

ucx = ['FARSIDE_TRANSPORT=ucx', 'UCX_TLS=tcp,self']
ofi = ['FARSIDE_TRANSPORT=ofi', 'FI_PROVIDER=net,tcp']
shm_and_ucx = ['FARSIDE_TRANSPORT=shm,ucx', 'UCX_TLS=tcp,self']
shm_and_ofi = ['FARSIDE_TRANSPORT=shm,ofi', 'FI_PROVIDER=net,tcp']
native = 'FARSIDE_RMA=native'
unthreaded = 'FARSIDE_PROGRESS_THREAD=0'

# Each row: a name, the driver module that it needs, hosts, ranks, settings, and the suite's
# options.
matrix = [
  ['shm-1', '', 1, 1, [], []],
  ['shm-2', '', 1, 2, [], ['--single']],
  ['shm-3', '', 1, 3, [], []],
  ['shm-8', '', 1, 8, [], ['--flavor=allocated', crowded]],
  ['am-5', '', 1, 5, ['FARSIDE_RMA=am'], ['--flavor=shared']],
  ['unthreaded-3', '', 1, 3, [unthreaded], ['--single', '--flavor=malloc', '--flavor=dynamic*']],
  ['cross-always-2', '', 1, 2, ['FARSIDE_CROSS_MEMORY=always'], own_memory],
  ['cross-never-2', '', 1, 2, ['FARSIDE_CROSS_MEMORY=never'], ['--flavor=malloc']],
  ['adopt-3', '', 1, 3, ['FARSIDE_ADOPT=1'], own_memory],
  ['ucx-3', 'ucx', 1, 3, ucx, remote_flavors],
  ['ucx-native-2', 'ucx', 2, 2, [ucx, native], remote_flavors],
  ['ucx-native-hosts-3', 'ucx', 2, 3, [shm_and_ucx, native],
    ['--flavor=allocated', '--flavor=malloc', 'atomicity', 'ops']],
  ['ucx-unthreaded-2', 'ucx', 2, 2, [ucx, unthreaded], ['--single', '--flavor=allocated']],
  ['ucx-hosts-4', 'ucx', 2, 4, shm_and_ucx, []],
  ['ofi-2', 'ofi', 2, 2, ofi, remote_flavors],
  ['ofi-native-hosts-3', 'ofi', 2, 3, [shm_and_ofi, native], own_memory],
  ['ucx-nodes-7', 'ucx', 3, 7, shm_and_ucx,
    ['--flavor=allocated', 'collectives', 'fence', 'global', 'pscw', 'team']],
  ['ofi-native-nodes-5', 'ofi', 2, 5, [shm_and_ofi, native], ['--flavor=malloc', 'model', 'signals']],
]

# These rows run little code that the others don't, so only a full run has them under the sanitizers.
similar = ['shm-1', 'shm-2', 'shm-8', 'am-5', 'unthreaded-3', 'ucx-unthreaded-2', 'ofi-2',
  'ucx-nodes-7']

# Other rows take the same routes as these, so a quick run has only their single launches.
spare = ['cross-never-2', 'ucx-3', 'ucx-native-2']

# These finalize, need a setting or take long. Each has a launch to itself, on the rows named.
endings = {
  'an_unlock_that_gave_up_does_not_pass_the_lock_on': ['shm-2'],
  'finalize_waits_for_all_and_frees_what_remains': ['shm-3', 'ucx-hosts-4', 'ofi-2'],
  'a_slow_poll_drives_an_idle_function_each_time': ['shm-2', 'ucx-3'],
  'one_finalize_ends_ranks_that_have_made_different_inits': ['shm-3', 'ucx-hosts-4', 'ofi-2'],
  'a_process_may_exit_after_two_inits_and_one_finalize': ['shm-3', 'ucx-hosts-4', 'ofi-2'],
  'farside_starts_again_and_keeps_memory_if_asked': ['shm-3', 'ucx-3', 'ofi-2'],
  'the_global_heap_ends_with_farside_and_starts_again': ['shm-3', 'ucx-hosts-4'],
  'finalize_has_a_collective_half_and_a_local_one': ['shm-3'],
  'finalize_releases_a_forgotten_lock': ['shm-3', 'ucx-hosts-4', 'ucx-unthreaded-2'],
  'finalize_stops_in_any_open_epoch': ['am-5', 'ucx-hosts-4', 'ofi-native-hosts-3'],
  'statistics_count_each_operation_on_its_route': ['shm-2', 'ucx-hosts-4', 'ofi-native-hosts-3'],
  'regions_of_any_shared_memory_are_mapped': ['shm-3'],
  'private_regions_are_copied_to_without_their_owner':
    ['cross-always-2', 'ucx-native-2', 'ofi-native-hosts-3'],
  'lone_copies_go_by_the_kernel_until_it_refuses': ['cross-always-2'],
  'long_collectives_go_on_when_the_kernel_refuses': ['shm-3', 'cross-always-2'],
  'gets_turn_to_the_kernel_when_a_neighbour_starts_to_compute': ['shm-2'],
  'a_lone_get_stays_behind_the_fence_of_another_window': ['cross-always-2'],
  'adopted_memory_is_reached_by_loads_and_stores': ['shm-2'],
  'statistics_say_when_adoption_would_have_paid': ['shm-2'],
  'fork_handlers_see_pages_that_cannot_go_back_as_private': ['shm-2'],
  'finalize_gives_adopted_pages_back': ['shm-3'],
  'adoption_is_declined_without_a_full_guard': ['shm-2'],
  'a_move_that_fails_half_way_changes_nothing': ['shm-2'],
  'hinted_atomics_go_natively_from_every_rank': ['ucx-native-2', 'ucx-native-hosts-3'],
  'long_dynamic_copies_go_natively': ['ucx-native-2'],
  'every_form_of_an_operation_counts_alike': ['shm-2', 'ucx-hosts-4', 'ofi-native-hosts-3'],
  'a_burst_of_short_messages_shares_few_packets': ['ucx-hosts-4', 'ofi-2'],
  'lock_put_and_unlock_take_one_round_trip': ['ucx-hosts-4', 'ofi-2'],
  'a_locked_copy_of_one_packet_takes_one_round_trip': ['ucx-hosts-4', 'ofi-2'],
  'only_the_first_rank_of_a_node_sends_packets_to_meet': ['ucx-nodes-7'],
  'a_key_is_asked_for_and_then_used': ['ofi-native-nodes-5'],
  'empty_regions_come_and_go_in_any_order': ['shm-1'],
  'the_time_limit_ends_every_wait': ['shm-3', 'ucx-hosts-4'],
  'finalize_runs_the_messages_on_their_way': ['shm-3', 'ucx-hosts-4'],
  'finalize_reports_a_message_that_has_no_handler': ['shm-3'],
  'a_rank_has_255_contexts_at_a_time': ['shm-2'],
}

repeat = find_program('repeat')
# These run last and together, since a core would idle before each row that needs the machine.
short = {'is_parallel': true, 'priority': -1}

foreach row : matrix
  if row[1] != '' and row[1] not in driver_modules
    continue
  endif
  name = 'suite-' + row[0]
  job = ['--tap', '--timeout', '0', '--hosts', row[2].to_string(), '--ranks', row[3].to_string(),
    row[4], suite_program]
  common = {
    'depends': row[1] == '' ? [] : driver_modules[row[1]],
    'protocol': 'tap',
    'is_parallel': false,
  }

  if row[0] not in spare
    test(name, launch, args: [job, row[5]],
      suite: row[0] in similar ? ['suite', 'similar'] : 'suite', timeout: 300, kwargs: common,
    )
  endif
  test(name + '-full', launch, args: [job, row[5], '--full'], suite: 'full', timeout: 3600,
    kwargs: common,
  )
  if row[0] in ['shm-3', 'ucx-3', 'ofi-2']
    foreach death : ['a_death_ends_every_wait', 'a_death_ends_calls_barriers_and_polls_of_global_memory']
      test(name + '-' + death, launch,
        args: ['--tap', '--timeout', '0', '--ranks', '1', row[4], suite_program, '--embed=3', death],
        suite: 'suite', timeout: 90, kwargs: common + short,
      )
    endforeach
  endif
  foreach ending, rows : endings
    if row[0] in rows
      test(name + '-' + ending, launch, args: [job, ending], suite: 'suite', timeout: 90,
        kwargs: common + short,
      )
    endif
  endforeach
  if row[0] in ['shm-2', 'ucx-native-2', 'ofi-2']
    test(name + '-2-gib', launch,
      args: [job, '--full', row[5], 'a_transfer_may_pass_2_gib', 'a_payload_may_pass_2_gib'],
      suite: 'full', timeout: 900, kwargs: common,
    )
  endif
  if row[0] in endings['finalize_waits_for_all_and_frees_what_remains']
    test(name + '-100-launches', repeat,
      args: ['100', launch.full_path(), job, 'finalize_waits_for_all_and_frees_what_remains'],
      suite: 'full', timeout: 900, kwargs: common,
    )
  endif
endforeach

foreach ranks, suite : {'24': 'suite', '128': 'full'}
  test('suite-shm-' + ranks + '-crowd', launch,
    args: ['--tap', '--timeout', '0', '--ranks', ranks, 'FARSIDE_TRANSPORT=shm', suite_program,
      'a_crowded_node_costs_each_rank_little'],
    suite: suite, protocol: 'tap', timeout: 900, is_parallel: false,
  )
endforeach

if 'ucx' in driver_modules
  test('suite-512-ranks-on-64-hosts', launch,
    args: ['--tap', '--timeout', '0', '--hosts', '64', '--ranks', '512', shm_and_ucx, suite_program,
      '--patience', '600', 'a_large_job_meets_in_every_way'],
    depends: driver_modules['ucx'],
    suite: 'full', protocol: 'tap', timeout: 1200, is_parallel: false,
  )
endif

# With no launcher: as a job of one, and as ranks that bring their own bootstrap and idle callback.
test('suite-singleton', suite_program, args: ['lifecycle', 'routes', 'team', 'window'],
  suite: 'suite', protocol: 'tap', timeout: 300,
)
test('suite-embedded-3', suite_program,
  args: ['--embed=3', '--flavor=malloc', 'lifecycle', 'model', 'progress', 'team', 'threads'],
  env: ['FARSIDE_TRANSPORT=shm'],
  suite: 'suite', protocol: 'tap', timeout: 300, is_parallel: false,
)
test('suite-embedded-death', suite_program,
  args: ['--embed=2', 'a_loop_of_tests_ends_when_the_origin_dies'],
  env: ['FARSIDE_TRANSPORT=shm'],
  suite: 'suite', protocol: 'tap', timeout: 90,
)

if get_option('b_sanitize') == 'thread'
  threaded = ['backlog', 'contexts', 'credits', 'global', 'handlers', 'holding', 'landing',
    'messages', 'quiesce', 'races', 'services', 'signals', 'threads']
  foreach row : [
    ['shm', 1, [], ['--flavor=allocated', '--flavor=dynamic*']],
    ['ucx', 2, ucx, ['--flavor=allocated']],
    ['ofi', 2, [ofi, native], own_memory],
  ]
    if row[0] == 'shm' or row[0] in driver_modules
      test('races-' + row[0], launch,
        args: ['--tap', '--timeout', '0', '--hosts', row[1].to_string(), row[2],
          # UCX's hooks on mmap and madvise call into the sanitizer as a thread ends, and crash it.
          'UCX_MEM_EVENTS=no',
          suite_program, row[3], threaded],
        depends: driver_modules.get(row[0], []),
        suite: 'races', protocol: 'tap', timeout: 600, is_parallel: false,
      )
    endif
  endforeach
endif
