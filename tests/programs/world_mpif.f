! What mpif.h shows of the world, by the names of MPI 1, written to
! world.RANK.
      program world_mpif
      implicit none
      include 'mpif.h'
      external copy_value, delete_value, note_error
      integer rank, size, total, key, dup, handler, value, ierr
      logical found
      character*16 path

      call mpi_init(ierr)
      call mpi_comm_rank(mpi_comm_world, rank, ierr)
      call mpi_comm_size(mpi_comm_world, size, ierr)
      write (path, '(a,i0)') 'world.', rank
      open (10, file=path)
      call mpi_allreduce(rank, total, 1, mpi_integer, mpi_sum,
     &                   mpi_comm_world, ierr)
      write (10, '(3(a,i0))') 'rank ', rank, ' of ', size,
     &                        ', sum ', total

      call mpi_keyval_create(copy_value, delete_value, key, 7, ierr)
      call mpi_attr_put(mpi_comm_world, key, 41, ierr)
      call mpi_comm_dup(mpi_comm_world, dup, ierr)
      value = 0
      call mpi_attr_get(dup, key, value, found, ierr)
      write (10, *) 'the dup has', found, value
      call mpi_attr_get(mpi_comm_world, mpi_tag_ub, value, found, ierr)
      write (10, *) 'tags', found, value
      call mpi_attr_get(dup, mpi_tag_ub, value, found, ierr)
      write (10, *) 'tags of the dup', found, value
      call mpi_comm_free(dup, ierr)
      call mpi_attr_delete(mpi_comm_world, key, ierr)

      call mpi_errhandler_get(mpi_comm_world, handler, ierr)
      write (10, *) 'fatal', handler .eq. mpi_errors_are_fatal
      call mpi_errhandler_create(note_error, handler, ierr)
      call mpi_errhandler_set(mpi_comm_world, handler, ierr)
      call mpi_send(rank, 1, mpi_integer, size, 0, mpi_comm_world, ierr)
      call mpi_type_size(mpi_datatype_null, value, ierr)

      call mpi_attr_put(mpi_comm_self, key, 50, ierr)
      call mpi_attr_put(mpi_comm_world, key, 60, ierr)
      call mpi_finalize(ierr)
      close (10)
      end

      subroutine copy_value(comm, key, extra, value, copy, flag, ierr)
      implicit none
      include 'mpif.h'
      integer comm, key, extra, value, copy, ierr
      logical flag
      write (10, *) 'copy', value, extra, comm .eq. mpi_comm_world
      copy = value + 1
      flag = .true.
      ierr = mpi_success
      end

      subroutine delete_value(comm, key, value, extra, ierr)
      implicit none
      include 'mpif.h'
      integer comm, key, value, extra, size, ierr
      size = 0
      if (value .eq. 50) call mpi_comm_size(mpi_comm_world, size, ierr)
      write (10, *) 'delete', value, size
      write (10, *) 'deleted from the world', comm .eq. mpi_comm_world
      ierr = mpi_success
      end

      subroutine note_error(comm, code)
      implicit none
      include 'mpif.h'
      integer comm, code, class, ierr
      call mpi_error_class(code, class, ierr)
      write (10, *) 'error', class, comm .eq. mpi_comm_world
      end
