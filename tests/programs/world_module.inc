! What a Fortran module of MPI shows of the world, written to world.RANK. The including file
! defines BINDING, the module, and the handle types COMM and ERRHANDLER.
module callbacks
  use BINDING
  implicit none
  integer, parameter :: aint = mpi_address_kind, out = 10
contains
  subroutine copy_value(handle, key, extra, value, copy, flag, ierr)
    COMM :: handle
    integer :: key, ierr
    integer(aint) :: extra, value, copy
    logical :: flag
    write (out, *) 'copy', value, handle == mpi_comm_world
    copy = value + 1
    flag = .true.
    ierr = mpi_success
  end subroutine

  subroutine delete_value(handle, key, value, extra, ierr)
    COMM :: handle
    integer :: key, ierr, size
    integer(aint) :: value, extra
    size = 0
    if (value == 50) call mpi_comm_size(mpi_comm_world, size, ierr)
    write (out, *) 'delete', value, size
    write (out, *) 'deleted from the world', handle == mpi_comm_world
    ierr = mpi_success
  end subroutine

  subroutine note_error(handle, code)
    COMM :: handle
    integer :: code, class, ierr
    call mpi_error_class(code, class, ierr)
    write (out, *) 'error', class, handle == mpi_comm_world
  end subroutine

  subroutine show_attribute(title, handle, key)
    character(*) :: title
    COMM :: handle
    integer :: key, ierr
    integer(aint) :: value
    logical :: found
    call mpi_comm_get_attr(handle, key, value, found, ierr)
    write (out, *) title, found, merge(value, 0_aint, found)
  end subroutine
end module

program world
  use callbacks
  implicit none
  COMM :: dup
  ERRHANDLER :: handler
  integer :: rank, size, total, key, length, provided, ierr
  integer(aint) :: extra = 7
  character(mpi_max_object_name) :: name

  call mpi_init_thread(mpi_thread_funneled, provided, ierr)
  call mpi_comm_rank(mpi_comm_world, rank, ierr)
  call mpi_comm_size(mpi_comm_world, size, ierr)
  write (name, '(a,i0)') 'world.', rank
  open (out, file=name)
  call mpi_allreduce(rank, total, 1, mpi_integer, mpi_sum, mpi_comm_world, ierr)
  write (out, '(3(a,i0))') 'rank ', rank, ' of ', size, ', sum ', total
  call mpi_comm_get_name(mpi_comm_world, name, length, ierr)
  write (out, *) 'name ', name(:length)

  call mpi_comm_create_keyval(copy_value, delete_value, key, extra, ierr)
  call mpi_comm_set_attr(mpi_comm_world, key, 41_aint, ierr)
  call mpi_comm_dup(mpi_comm_world, dup, ierr)
  call show_attribute('the world has', mpi_comm_world, key)
  call show_attribute('the dup has', dup, key)
  call show_attribute('tags', mpi_comm_world, mpi_tag_ub)
  call show_attribute('tags of the dup', dup, mpi_tag_ub)
  call show_attribute('executable', mpi_comm_world, mpi_appnum)
  call mpi_comm_free(dup, ierr)
  call mpi_comm_delete_attr(mpi_comm_world, key, ierr)

  call mpi_comm_get_errhandler(mpi_comm_world, handler, ierr)
  write (out, *) 'fatal', handler == mpi_errors_are_fatal
  call mpi_errhandler_free(handler, ierr)
  call mpi_comm_create_errhandler(note_error, handler, ierr)
  call mpi_comm_set_errhandler(mpi_comm_world, handler, ierr)
  call mpi_send(rank, 1, mpi_integer, size, 0, mpi_comm_world, ierr)
  call mpi_type_size(mpi_datatype_null, length, ierr)

  call mpi_comm_set_attr(mpi_comm_self, key, 50_aint, ierr)
  call mpi_comm_set_attr(mpi_comm_world, key, 60_aint, ierr)
  call mpi_finalize(ierr)
  close (out)
end program
