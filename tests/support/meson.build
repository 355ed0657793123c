# Code that the unit tests and the multi-rank suite share. It uses the public API alone.
support_sources = files('basics.c', 'random_type.c', 'typemap.c')
