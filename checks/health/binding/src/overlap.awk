# Reads a file for each rank, with a line for each thread. Prints the fault, if there is one.

FNR == 1 { found_ranks++ }
$1 == "cores" {
    found_threads++
    if (NF - 1 > widest) widest = NF - 1
    for (i = 2; i <= NF; i++) if (!users[$i]++) cores++
}
END {
    what = threads > 1 ? "threads" : "ranks"
    if (found_ranks != ranks)
        print "it has " found_ranks + 0 " ranks, not " ranks
    else if (found_threads != ranks * threads)
        print "it has " found_threads + 0 " threads, not " ranks * threads
    else if (widest > 1)
        print what " are not bound: one may run on " widest " cores"
    else if (cores < found_threads)
        print what " overlap: " found_threads " share " cores (cores == 1 ? " core" : " cores")
    else
        exit 0
    exit 1
}
