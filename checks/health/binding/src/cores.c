/* Prints a line for each OpenMP thread: "cores", then each core that it may run on. */

#ifndef _OPENMP
#error OpenMP is not switched on
#endif
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>

#define MAX_CPUS 8192

/* A core goes by the number of its first hardware thread. */
static int core_of(int cpu) {
    char path[96];
    int first = cpu;
    FILE *file;
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
    if ((file = fopen(path, "r"))) {
        if (fscanf(file, "%d", &first) != 1) first = cpu;
        fclose(file);
    }
    return first;
}

static int print_cores(void) {
    char is_printed[MAX_CPUS] = {0};
    cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];
    int cpu;
    if (sched_getaffinity(0, sizeof cpus, cpus)) {
        perror("sched_getaffinity");
        return 1;
    }
    printf("cores");
    for (cpu = 0; cpu < MAX_CPUS; cpu++) {
        int core = CPU_ISSET_S(cpu, sizeof cpus, cpus) ? core_of(cpu) : -1;
        if (core >= 0 && core < MAX_CPUS && !is_printed[core]) {
            is_printed[core] = 1;
            printf(" %d", core);
        }
    }
    printf("\n");
    return 0;
}

int main(void) {
    int status = 0;
#pragma omp parallel
#pragma omp critical
    status |= print_cores();
    return status;
}
