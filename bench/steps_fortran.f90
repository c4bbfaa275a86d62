! The default case of steps.c, in classic NetCDF through netcdf-fortran.
! needs: netcdff
program steps_fortran
   use mpi
   use netcdf
   implicit none
   integer, parameter :: steps = 8, fields = 16, side = 1024
   real, allocatable :: values(:, :, :)
   integer :: error, step, field, id, dimensions(3), variable, old_mode
   double precision :: begin_s
   character(16) :: name

   call MPI_Init(error)
   allocate (values(side, side, fields))
   call random_number(values)
   do step = 1, steps
      begin_s = MPI_Wtime()
      do while (MPI_Wtime() < begin_s + merge(1d0, 0.3d0, step == 1))
      end do
      begin_s = MPI_Wtime()
      write (name, '("out.", i0)') step
      call check(nf90_create(name, nf90_64bit_offset, id))
      call check(nf90_set_fill(id, nf90_nofill, old_mode))
      call check(nf90_def_dim(id, "time", nf90_unlimited, dimensions(3)))
      call check(nf90_def_dim(id, "y", side, dimensions(2)))
      call check(nf90_def_dim(id, "x", side, dimensions(1)))
      do field = 1, fields
         write (name, '("f", i0)') field
         call check(nf90_def_var(id, name, nf90_float, dimensions, variable))
      end do
      call check(nf90_enddef(id))
      do field = 1, fields
         call check(nf90_put_var(id, field, values(:, :, field), start=[1, 1, 1]))
      end do
      call check(nf90_close(id))
      print '("step ", f12.4)', 1d3*(MPI_Wtime() - begin_s)
   end do
   call MPI_Finalize(error)

contains

   subroutine check(status)
      integer, intent(in) :: status

      if (status /= nf90_noerr) error stop trim(nf90_strerror(status))
   end subroutine
end program
