! As hello.c. The module mpi must have been built by a compiler that this one can read.

#ifndef _OPENMP
#error OpenMP is not switched on
#endif
program hello
#ifdef WITH_MPI
    use mpi
#endif
    use omp_lib
    implicit none
    integer :: threads, ranks, total
#ifdef WITH_MPI
    integer :: own, provided, error
#endif

    threads = 0
    ranks = 1
    total = 0
    !$omp parallel reduction(+ : threads, total)
    threads = threads + 1
    total = total + omp_get_thread_num() + 1
    !$omp end parallel
#ifdef WITH_MPI
    if (command_argument_count() > 0) then
        own = total
        call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
        call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
        call MPI_Allreduce(own, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
        call MPI_Finalize(error)
    end if
#endif
    print '(3(a,i0),a)', 'hello: threads=', threads, ' ranks=', ranks, ' sum=', total, ' done'
end program hello
