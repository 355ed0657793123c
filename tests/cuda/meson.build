stand_in = shared_library('cuda', 'context.c', 'memory.c', 'stream.c',
  soversion: 1,
  c_args: ['-fno-strict-aliasing', nvcc.found() ? ['-DHAS_NVCC'] : []],
  include_directories: internal_include,
  dependencies: dependency('threads'),
  gnu_symbol_visibility: 'hidden',
)
on_stand_in = 'LD_LIBRARY_PATH=' + meson.current_build_dir()

# Each row: a name, Meson's suite, a driver module, hosts, ranks, settings, and the suite's options.
foreach row : [
  ['shm-3', 'cuda', '', 1, 3, [], ['--memory=device', 'device*']],
  ['allocated-2', 'cuda', '', 1, 2, [], ['--memory=device', '--flavor=allocated', '--except=device*']],
  ['ucx-hosts-3', 'cuda', 'ucx', 2, 3, [shm_and_ucx, native], ['--memory=device', 'device*']],
  ['shm-3-full', 'full', '', 1, 3, [], ['--memory=device', '--full', 'device*']],
  ['all-3', 'full', '', 1, 3, [], ['--memory=device', '--except=device*']],
  ['mirrored-2', 'full', '', 1, 2, [], ['--memory=device', '--mirror', '--except=device*']],
  ['managed-2', 'full', '', 1, 2, [], ['--memory=managed', '--flavor=malloc']],
  ['unthreaded-2', 'full', '', 1, 2, [unthreaded], ['--memory=device', '--single', 'device*']],
  ['timeout-2', 'full', '', 1, 2, ['FARSIDE_TIMEOUT=100'], ['--memory=device', 'device*']],
  ['checked-2', 'full', '', 1, 2, ['FARSIDE_CHECK=fail'], ['--memory=device', 'device/random*']],
  ['ofi-2', 'full', 'ofi', 2, 2, [ofi, native], ['--memory=device', '--flavor=dynamic']],
  ['failure-2', 'cuda', '', 1, 2, [],
    ['--memory=device', 'a_device_that_fails_breaks_its_window_and_says_why']],
  ['late-2', 'cuda', '', 1, 2, [], ['cuda_is_noticed_when_the_program_loads_it_late']],
]
  if row[2] == '' or row[2] in driver_modules
    test('cuda-' + row[0], launch,
      args: ['--tap', '--timeout', '0', '--hosts', row[3].to_string(), '--ranks', row[4].to_string(),
        on_stand_in, row[5], suite_program, row[6]],
      suite: row[0].startswith('allocated') ? [row[1], 'similar'] : row[1],
      depends: [stand_in, network_drivers], protocol: 'tap', timeout: 900, is_parallel: false,
    )
  endif
endforeach

if 'ofi' in driver_modules
  foreach name, suite : {'verbs': 'cuda', 'cxi': 'full'}
    test('cuda-pose-' + name, with_module,
      args: [libfarside_checked, poser, 'ofi', launch.full_path(), '--tap', '--timeout', '0',
        '--hosts', '2', '--ranks', '2', 'FARSIDE_TRANSPORT=shm,ofi', 'POSE=' + name, suite_program,
        '--memory=device', 'device/random*', 'device/a_signal*', 'device_rules/a_[ls][oe]*'],
      env: [on_stand_in], depends: [stand_in, cuda_module],
      suite: suite, protocol: 'tap', timeout: 900, is_parallel: false,
    )
  endforeach
endif

if get_option('b_sanitize') == 'none'
  rocm = shared_library('amdhip64', 'foreign.c')
  test('cuda-foreign', launch,
    args: ['--tap', '--timeout', '0', 'LD_PRELOAD=' + rocm.full_path(), suite_program,
      'a_kind_with_no_module_never_reaches_the_cpu'],
    depends: rocm, suite: 'cuda', protocol: 'tap', timeout: 90,
  )
endif

heat_on_stand_in = executable('heat-on-stand-in', '../../examples/heat.c', 'heat_gpu.c',
  c_args: '-DON_GPU', include_directories: internal_include, link_with: stand_in,
  dependencies: checked_dep,
)
test('cuda-programs', find_program('test_programs'),
  args: [meson.current_build_dir(), farside_info, example_programs[1], heat_on_stand_in, gpu_bench],
  depends: [network_drivers, gpu_example], suite: ['cuda', 'examples'], protocol: 'tap', timeout: 300,
)

foreach host : mpi_hosts
  if host['prefix'] == ''
    test('cuda-' + host['name'], test_client,
      args: executable('with-' + host['name'], 'with_mpi.c',
        include_directories: internal_include, link_with: stand_in, dependencies: host['mpi'],
      ),
      env: {
        'BACKEND': host['backend'].full_path(),
        'LAUNCHER': host['abi'] == 'openmpi' ? 'openmpi' : 'hydra',
      },
      depends: [host['backend'], network_drivers], suite: ['cuda', 'mpi'], protocol: 'tap',
      timeout: 300,
    )
  endif
endforeach

if nvcc.found()
  custom_target('declarations.ptx', input: 'declarations.cu', output: 'declarations.ptx',
    depend_files: files('stand_in.h', '../../src/cuda/api.h'), build_by_default: true,
    command: [nvcc, '--ptx', '-std=c++17', nvcc_includes, '@INPUT@', '-o', '@OUTPUT@'],
  )
endif
