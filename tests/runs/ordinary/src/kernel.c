/* Reports the cost that the file named by its argument gives, with a little noise. */
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    double cost;
    FILE *machine = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (!machine || fscanf(machine, "%lf", &cost) != 1) {
        fputs("error: the machine gives no cost\n", stderr);
        return 3;
    }
    printf("cost: %f\ndone\n", cost * (1 + getpid() % 7 / 1000.0));
    return 0;
}
