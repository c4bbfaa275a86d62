! Writes classic.nc and netcdf4.nc through netcdf-fortran, and results.txt with what it was told.
! needs: netcdff
program netcdf_fortran
    use mpi
    use netcdf
    implicit none
    integer, parameter :: nx = 30, ny = 20
    integer :: error, results

    call MPI_Init(error)
    open (newunit=results, file='results.txt')
    call write_file('classic.nc', nf90_64bit_offset)
    call write_file('netcdf4.nc', nf90_netcdf4)
    close (results)
    call MPI_Finalize(error)

contains

    subroutine check(status)
        integer, intent(in) :: status
        if (status == nf90_noerr) return
        print *, trim(nf90_strerror(status))
        call MPI_Abort(MPI_COMM_WORLD, 1, error)
    end subroutine

    subroutine define_storage(ncid, dims, varid)
        integer, intent(in) :: ncid, dims(3)
        integer, intent(out) :: varid
        integer :: chunks(3), mib, slots, percent

        call check(nf90_def_var(ncid, 'field', nf90_float, dims, varid, chunksizes=[10, 5, 1], &
                                deflate_level=2, shuffle=.true., cache_size=3, cache_nelems=101, &
                                cache_preemption=50))
        call check(nf90_inquire_variable(ncid, varid, chunksizes=chunks, cache_size=mib, &
                                         cache_nelems=slots, cache_preemption=percent))
        write (results, *) chunks, mib, slots, percent
    end subroutine

    subroutine write_file(path, mode)
        character(*), intent(in) :: path
        integer, intent(in) :: mode
        integer :: ncid, dims(3), field, small, label, record, records, i
        double precision :: padded(0:nx + 1, 0:ny + 1), back(nx, ny)
        real :: transposed(ny, nx)

        padded = reshape([(i*0.25d0, i=1, size(padded))], shape(padded))
        transposed = reshape([(real(i), i=1, size(transposed))], shape(transposed))
        call check(nf90_create(path, mode, ncid, initialsize=4096))
        call check(nf90_def_dim(ncid, 'x', nx, dims(1)))
        call check(nf90_def_dim(ncid, 'y', ny, dims(2)))
        call check(nf90_def_dim(ncid, 'time', nf90_unlimited, dims(3)))
        if (mode == nf90_netcdf4) then
            call define_storage(ncid, dims, field)
        else
            call check(nf90_def_var(ncid, 'field', nf90_float, dims, field))
        end if
        call check(nf90_def_var(ncid, 'small', nf90_byte, dims(1:1), small))
        call check(nf90_def_var(ncid, 'label', nf90_char, dims(2:2), label))
        call check(nf90_put_att(ncid, field, 'units', 'K'))
        call check(nf90_put_att(ncid, field, 'valid_range', [0.0, 500.0]))
        call check(nf90_enddef(ncid))

        do record = 1, 2
            call check(nf90_put_var(ncid, field, padded(1:nx, 1:ny) + record, start=[1, 1, record]))
            call check(nf90_sync(ncid))
        end do
        call check(nf90_put_var(ncid, label, 'from Fortran'))
        write (results, *) nf90_put_var(ncid, small, [(10*i, i=1, nx)])
        write (results, *) nf90_put_var(ncid, field, padded, start=[1, 1, 1])
        call check(nf90_close(ncid))

        call check(nf90_open(path, nf90_write, ncid))
        call check(nf90_inquire_dimension(ncid, dims(3), len=records))
        call check(nf90_put_var(ncid, field, transposed, start=[1, 1, records + 1], &
                                count=[nx, ny, 1], map=[ny, 1, nx*ny]))
        call check(nf90_put_var(ncid, field, padded(1:5, 1:4), start=[2, 1, 1], stride=[3, 2, 1]))
        call check(nf90_get_var(ncid, field, back, start=[1, 1, records + 1]))
        write (results, *) records, sum(back), back(2, 1)
        call check(nf90_close(ncid))
    end subroutine

end program
