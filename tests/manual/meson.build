manual_options = {'depends': [network_drivers, libfarside_shmem], 'protocol': 'tap', 'timeout': 300}
test('manual', find_program('test_manual'), args: [libfarside, 'pages'], suite: 'manual',
  kwargs: manual_options,
)
test('manual-sbatch', find_program('test_manual'), args: [libfarside, 'sbatch'], suite: 'full',
  kwargs: manual_options,
)
