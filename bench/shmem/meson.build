# bench/grid/shmem builds the same source with each peer's compiler.
shmem_bench = executable('shmem-farside', 'shmem.c', dependencies: shmem_dep)
