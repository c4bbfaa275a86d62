#!/usr/bin/env bats
# HDF5 calls MPI_File_sync of its own accord too. Only the program's H5Fflush may wait.

load helpers
load testfs

@test "H5Fcreate and H5Fclose return while nothing can be written, and H5Fflush waits" {
    require hdf5
    storage hold
    CFIO_EXCLUDE='*.seen' launch_shim "$CLIENTS" "$SERVERS" "$PROGRAMS/hdf5_flush" run
    assert_ordered 1
    assert_forwarded
}
