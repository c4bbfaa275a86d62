/* Where a call by an MPI_ name goes. All our work is done under the PMPI_ names. */
#pragma once

/*
 * A profiler's MPI_Foo if one is loaded behind the shim: it will call PMPI_Foo, which is ours.
 * Otherwise our PMPI_Foo.
 */
void *cfio_entry_find(const char *name);
