definitions:
  - codes:
      - hpcc
      - hpcg
      - hpl
      - intel-mpi-benchmarks
      - ior
      - lammps
      - nwchem
      - osu-micro-benchmarks
      - simul
  # For the codes that Spack lacks: PnetCDF for S3D-IO, HDF5 and linear algebra for LSMS.
  - libraries:
      - blas
      - hdf5
      - parallel-netcdf
