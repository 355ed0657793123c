foreach host : mpi_hosts
  executable('overhead-' + host['name'], 'overhead.c',
    link_with: host['backend'],
    dependencies: [farside_dep, host['mpi']],
  )
endforeach
