core_sources += files(
  'agree.c', 'ballot.c', 'barrier.c', 'board.c', 'collective.c', 'gather.c', 'hall.c', 'pipe.c',
  'reduce.c', 'room.c', 'team.c',
)
