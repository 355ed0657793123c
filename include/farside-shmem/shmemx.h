/* The specification asks for this header, for a library's extensions. Farside's has none. */
#include "shmem.h"
