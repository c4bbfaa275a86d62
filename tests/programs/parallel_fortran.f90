! needs: pnetcdff
! MPI-IO through mpi_f08, and PnetCDF through its Fortran 90 module.
subroutine write_mpiio()
  use mpi_f08
  implicit none
  type(MPI_File) :: file
  type(MPI_Datatype) :: tile
  type(MPI_Request) :: request
  type(MPI_Status) :: status
  real(8), asynchronous :: field(6, 8)
  integer :: rank, ranks, written, i

  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  field = reshape([(100d0 * rank + i, i = 1, size(field))], shape(field))
  call MPI_Type_create_subarray(2, [6 * ranks, 8], [6, 8], [6 * rank, 0], MPI_ORDER_FORTRAN, &
                                MPI_DOUBLE_PRECISION, tile)
  call MPI_Type_commit(tile)
  call MPI_File_open(MPI_COMM_WORLD, 'fortran.dat', MPI_MODE_CREATE + MPI_MODE_WRONLY, &
                     MPI_INFO_NULL, file)
  call MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL)
  call MPI_File_set_view(file, 0_MPI_OFFSET_KIND, MPI_DOUBLE_PRECISION, tile, 'native', MPI_INFO_NULL)
  call MPI_File_write_all(file, field, size(field), MPI_DOUBLE_PRECISION, MPI_STATUS_IGNORE)
  call MPI_File_iwrite(file, field, size(field), MPI_DOUBLE_PRECISION, request)
  call MPI_Wait(request, status)
  call MPI_Get_count(status, MPI_DOUBLE_PRECISION, written)
  if (written /= size(field)) error stop 'wrong count'
  call MPI_File_close(file)
end subroutine

subroutine write_pnetcdf()
  use mpi
  use pnetcdf
  implicit none
  integer, parameter :: wide = MPI_OFFSET_KIND
  real :: field(6, 8)
  integer :: rank, ranks, ncid, dimids(2), varid, i

  call MPI_Comm_rank(MPI_COMM_WORLD, rank, i)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, i)
  field = reshape([(100.0 * rank + i, i = 1, size(field))], shape(field))
  call check(nf90mpi_create(MPI_COMM_WORLD, 'fortran.nc', NF90_CLOBBER, MPI_INFO_NULL, ncid))
  call check(nf90mpi_def_dim(ncid, 'x', 6_wide * ranks, dimids(1)))
  call check(nf90mpi_def_dim(ncid, 'y', 8_wide, dimids(2)))
  call check(nf90mpi_def_var(ncid, 'field', NF90_FLOAT, dimids, varid))
  call check(nf90mpi_enddef(ncid))
  call check(nf90mpi_put_var_all(ncid, varid, field, [6_wide * rank + 1, 1_wide], [6_wide, 8_wide]))
  call check(nf90mpi_close(ncid))
contains
  subroutine check(status)
    integer, intent(in) :: status
    if (status /= NF90_NOERR) error stop 'a PnetCDF call failed'
  end subroutine
end subroutine

program parallel_fortran
  use mpi_f08
  implicit none
  call MPI_Init()
  call write_mpiio()
  call write_pnetcdf()
  call MPI_Finalize()
end program
