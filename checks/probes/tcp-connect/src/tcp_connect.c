/* Usage: tcp-connect CONNECTIONS, on two ranks.
 * Rank 1 connects to rank 0 again and again, and each time has one byte echoed.
 * MPI only tells it where to. On one host, rank 0 listens on loopback alone. */

#include <arpa/inet.h>
#include <errno.h>
#include <mpi.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "tcp-connect: error: %s: %s\n", what, errno ? strerror(errno) : "failed");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* The client looks the name up, since a host may know its own name as a loopback address. */
static struct sockaddr_in server_address(int rank) {
    char hosts[2][256] = {{0}}, own[256] = {0};
    struct sockaddr_in address = {.sin_family = AF_INET};
    gethostname(own, sizeof own - 1);
    MPI_Allgather(own, sizeof own, MPI_CHAR, hosts, sizeof own, MPI_CHAR, MPI_COMM_WORLD);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (rank == 1 && strcmp(hosts[0], hosts[1]) != 0) {
        struct addrinfo wanted = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM}, *found;
        require(getaddrinfo(hosts[0], NULL, &wanted, &found) == 0, "looking up the other node");
        address.sin_addr = ((struct sockaddr_in *)found->ai_addr)->sin_addr;
    }
    MPI_Bcast(&address, sizeof address, MPI_BYTE, 1, MPI_COMM_WORLD);
    return address;
}

static void serve(struct sockaddr_in address, int connections) {
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(listener, (struct sockaddr *)&address, size) == 0, "bind");
    require(listen(listener, 16) == 0, "listen");
    getsockname(listener, (struct sockaddr *)&address, &size);
    MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
    for (int i = 0; i < connections; i++) {
        unsigned char byte;
        int peer = accept(listener, NULL, NULL);
        require(peer >= 0 && read(peer, &byte, 1) == 1 && write(peer, &byte, 1) == 1, "echo");
        close(peer);
    }
    close(listener);
}

static void call(struct sockaddr_in address, int connections) {
    MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int i = 0; i < connections; i++) {
        unsigned char sent = (unsigned char)i, echoed;
        int peer = socket(AF_INET, SOCK_STREAM, 0);
        require(connect(peer, (struct sockaddr *)&address, sizeof address) == 0, "connect");
        require(write(peer, &sent, 1) == 1 && read(peer, &echoed, 1) == 1, "send");
        require(echoed == sent, "the wrong byte came back");
        /* The server closes first, so that the ports left waiting are not the client's. */
        require(read(peer, &echoed, 1) == 0, "close");
        close(peer);
    }
    printf("tcp-connect: connections=%d seconds=%.6f done\n", connections, MPI_Wtime() - start);
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    errno = 0;
    require(argc == 2 && ranks == 2, "it needs a count, and two ranks");
    (rank == 0 ? serve : call)(server_address(rank), atoi(argv[1]));
    MPI_Finalize();
    return 0;
}
