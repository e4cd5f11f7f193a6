packages:
  # The site's own MPI is the one to test. Each environment names it as an external.
  mpi:
    buildable: false
  ior:
    require: +hdf5
  lammps:
    # What the rhodopsin benchmark needs.
    require: +kspace+molecule+rigid
