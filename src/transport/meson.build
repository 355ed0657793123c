subdir('shm')
subdir('ucx')
subdir('ofi')
