/*
 * The same bytes, as another predefined type. The hosts let the ends of a replace, and the result
 * of any fetch, consist of other types than the target. Farside is given matching ones.
 */
#ifndef FS_MPI_RECAST_H
#define FS_MPI_RECAST_H

#include <farside.h>

/*
 * Changes the type of `layout` to one that consists of `element`, and sets `*made` to it for the
 * caller to free. It leaves alone a layout whose blocks don't divide into such elements.
 */
int fs_mpi_recast(farside_layout_t *layout, const farside_type_t *element, farside_type_t **made);

#endif
