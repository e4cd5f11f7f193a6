// As hello.c, with enough of the standard library to need its runtime.

#ifndef _OPENMP
#error OpenMP is not switched on
#endif
#ifdef WITH_MPI
#include <mpi.h>
#endif
#include <omp.h>

#include <iostream>
#include <numeric>
#include <vector>

int main(int argc, char **argv) {
    std::vector<int> numbers;
#pragma omp parallel
#pragma omp critical
    numbers.push_back(omp_get_thread_num() + 1);
    int ranks = 1, sum = std::accumulate(numbers.begin(), numbers.end(), 0);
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
    std::cout << "hello: threads=" << numbers.size() << " ranks=" << ranks << " sum=" << sum
              << " done" << std::endl;
    return 0;
}
