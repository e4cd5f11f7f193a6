concretizer:
  # One MPI and one BLAS for all, unless a GPU or KNL variant needs its own.
  unify: when_possible
