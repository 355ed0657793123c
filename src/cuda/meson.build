# The module needs nothing of CUDA's to be built. Without nvcc it has no kernels, and can only
# recognise device memory and refuse it.
cuda_tools = ['/usr/local/cuda/bin']
nvcc = find_program('nvcc', dirs: cuda_tools, native: true, required: get_option('cuda'))
nvcc_includes = ['-I' + meson.project_source_root() / 'include',
  '-I' + meson.project_source_root() / 'src']
# For programs, which nvcc also links.
nvcc_links = nvcc.found() and get_option('b_sanitize') == 'none'
nvcc_with_farside = [nvcc_includes[0], '-L' + meson.project_build_root() / 'src', '-lfarside',
  '-Xlinker', '-rpath=' + meson.project_build_root() / 'src']

cuda_kernels = []
if nvcc.found()
  # nvcc's default target is the oldest that it supports well, and newer devices compile its PTX.
  cuda_ptx = custom_target('kernels.ptx', input: 'kernels.cu', output: 'kernels.ptx',
    depend_files: files('../device/cell.h', '../device/kernel.h', '../device/launch.h'),
    command: [nvcc, '--ptx', nvcc_includes, '@INPUT@', '-o', '@OUTPUT@'],
  )
  cuda_kernels = custom_target('kernels.c', input: cuda_ptx, output: 'kernels.c', capture: true,
    command: [find_program('bin2c', dirs: cuda_tools, native: true),
      '--const', '--padd', '0', '--name', 'fs_cuda_ptx', '@INPUT@'],
  )
endif

cuda_module = shared_module('farside-cuda', 'module.c', cuda_kernels,
  name_prefix: '',
  include_directories: internal_include,
  dependencies: dependency('dl'),
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: driver_dir,
)
