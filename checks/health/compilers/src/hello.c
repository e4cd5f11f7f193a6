/* Adds up the numbers of all threads, from 1. With an argument, it does so over all MPI ranks. */

#ifndef _OPENMP
#error OpenMP is not switched on
#endif
#ifdef WITH_MPI
#include <mpi.h>
#endif
#include <omp.h>
#include <stdio.h>

int main(int argc, char **argv) {
    int threads = 0, ranks = 1, sum = 0;
#pragma omp parallel reduction(+ : threads, sum)
    {
        threads += 1;
        sum += omp_get_thread_num() + 1;
    }
#ifdef WITH_MPI
    if (argc > 1) {
        int own = sum, provided;
        MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
        MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        MPI_Finalize();
    }
#else
    (void)argc, (void)argv;
#endif
    printf("hello: threads=%d ranks=%d sum=%d done\n", threads, ranks, sum);
    return 0;
}
