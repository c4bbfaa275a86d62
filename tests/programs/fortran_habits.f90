! What Fortran models do after closing a file, on the held storage of testfs.c.
!
!     fortran_habits files|stop|trap|overflow
!
! needs: netcdff netcdf openmp
program fortran_habits
  use, intrinsic :: ieee_exceptions
  use mpi
  use netcdf
  implicit none
  integer, parameter :: length = 30000
  character(16) :: how
  integer :: rank, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call get_command_argument(1, how)
  if (how == 'files') then
    call use_files()
  else
    call output('last.nc', 'release=200')
    if (rank == 1) call die()
  end if
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)

contains

  subroutine check(status)
    integer, intent(in) :: status
    if (status /= nf90_noerr) error stop 3
  end subroutine

  subroutine order(command)
    character(*), intent(in) :: command
    logical :: exists
    if (rank == 0) inquire (file='.testfs/'//command, exist=exists)
    call MPI_Barrier(MPI_COMM_WORLD, error)
  end subroutine

  ! Rank 0 closes a file while storage is held. Then every rank reads an input, if there is one,
  ! which gfortran opens read-write.
  subroutine output(path, release)
    character(*), intent(in) :: path, release
    integer :: id, axis, variable, i, unit
    character(8) :: line

    call MPI_Barrier(MPI_COMM_WORLD, error)
    call order('hold')
    if (rank == 0) then
      call check(nf90_create(path, nf90_clobber, id))
      call check(nf90_def_dim(id, 'x', length, axis))
      call check(nf90_def_var(id, 'field', nf90_int, [axis], variable))
      call check(nf90_enddef(id))
      call check(nf90_put_var(id, variable, [(i, i=1, length)]))
      call check(nf90_close(id))
    end if
    call MPI_Barrier(MPI_COMM_WORLD, error)
    if (how == 'files') then
      open (newunit=unit, file='input')
      read (unit, *) line
      close (unit)
      call MPI_Barrier(MPI_COMM_WORLD, error)
    end if
    call order(release)
  end subroutine

  subroutine use_files()
    integer :: unit, bytes, last, status

    call output('a.nc', 'release=30')
    if (rank == 1) then
      inquire (file='a.nc', size=bytes)
      if (bytes < 4*length) error stop 'inquire saw a short file'
    end if

    call output('b.nc', 'release=30')
    if (rank == 1) then
      open (newunit=unit, file='b.nc', access='stream', convert='big_endian')
      read (unit, pos=bytes - 3) last
      close (unit)
      if (last /= length) error stop 'read saw a wrong value'
    end if

    call output('c.nc', 'release=30')
    if (rank == 1) then
      open (newunit=unit, file='pointer')
      write (unit, *) 'c.nc'
      close (unit)
    end if

    call output('d.nc', 'release=30')
    if (rank == 0) then
      open (newunit=unit, file='d.done', status='new')
      close (unit)
    end if

    call output('e.nc', 'release=30')
    if (rank == 1) then
      open (newunit=unit, file='pointer', status='old')
      close (unit, status='delete')
    end if

    call output('f.nc', 'release=30')
    if (rank == 1) then
      call execute_command_line('cmp a.nc f.nc', exitstat=status)
      if (status /= 0) error stop 'a command saw another file'
    end if
  end subroutine

  recursive subroutine descend(depth)
    integer, intent(in) :: depth
    integer, volatile :: frame(256)
    frame = depth
    if (depth >= 0) call descend(depth + 1)
    frame = 0
  end subroutine

  subroutine die()
    real, volatile :: zero = 0

    if (how == 'stop') stop 4
    if (how == 'trap') then
      call ieee_set_halting_mode(ieee_divide_by_zero, .true.)
      print *, 1/zero
      ! For processors without floating-point traps.
      call kill(getpid(), 8)
    end if
    !$omp parallel num_threads(4)
    call descend(0)
    !$omp end parallel
  end subroutine
end program
