/* Usage: jitter ROUNDS
 * In each round every rank does the same fixed work and then waits for all the others, so an
 * interruption anywhere delays everyone. The best single round shows the undisturbed cost. */

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* About a millisecond. */
#define STEPS (1 << 19)
#define MULTIPLIER 6364136223846793005u

/* A chain of multiplications, each of which waits for the last. */
static uint64_t work(uint64_t state) {
    static volatile uint64_t multiplier = MULTIPLIER;
    for (int step = 0; step < STEPS; step++) state *= multiplier;
    return state;
}

/* The same power, by squaring. */
static uint64_t expected(uint64_t state) {
    uint64_t power = MULTIPLIER;
    for (int steps = 1; steps < STEPS; steps *= 2) power *= power;
    return state * power;
}

int main(int argc, char **argv) {
    int rank, ranks, wrong = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int rounds = argc > 1 ? atoi(argv[1]) : 1000;

    double best = 1e9;
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int round = 0; round < rounds; round++) {
        double began = MPI_Wtime();
        uint64_t state = work(2 * round + 1);
        double took = MPI_Wtime() - began;
        if (took < best) best = took;
        wrong += state != expected(2 * round + 1);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    double seconds = MPI_Wtime() - start;

    MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("jitter: ranks=%d rounds=%d wrong=%d seconds=%.6f best_round=%.9f done\n", ranks,
               rounds, wrong, seconds, best);
    MPI_Finalize();
    return 0;
}
