! needs: netcdff
! The same as fatal.c, for the ways "abort" and "world".
program fatal_fortran
  use mpi_f08
  use netcdf
  implicit none
  integer :: rank, size, file, time, variable
  character(16) :: way

  call get_command_argument(1, way)
  call mpi_init()
  call mpi_comm_rank(mpi_comm_world, rank)
  call mpi_comm_size(mpi_comm_world, size)
  if (rank == 0) then
    call check(nf90_create('history.nc', nf90_clobber, file))
    call check(nf90_def_dim(file, 'time', nf90_unlimited, time))
    call check(nf90_def_var(file, 'step', nf90_int, [time], variable))
    call check(nf90_enddef(file))
    call check(nf90_put_var(file, variable, [1234]))
  end if
  call mpi_barrier(mpi_comm_world)
  if (rank == size - 1) then
    if (way == 'abort') call mpi_abort(mpi_comm_world, 42)
    if (way == 'world') call mpi_send(rank, 1, mpi_integer, size, 0, mpi_comm_world)
  end if
  do
    call mpi_barrier(mpi_comm_world)
  end do
contains
  subroutine check(status)
    integer, intent(in) :: status
    if (status /= nf90_noerr) call mpi_abort(mpi_comm_world, 1)
  end subroutine
end program
