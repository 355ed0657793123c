example_programs = [
  executable('heat', 'heat.c', dependencies: farside_dep),
  executable('randomaccess', 'randomaccess.c', dependencies: farside_dep),
  executable('wordcount', 'wordcount.c', 'text.c', dependencies: farside_dep),
]
