# Cray XC40 with Xeon Phi. A template: the machine is retired.
spack:
  include:
    - ../common/concretizer.yaml
    - ../common/definitions.yaml
    - ../common/packages.yaml
  view: false
  specs:
    - $codes
    - $libraries
    - lammps+intel
  packages:
    all:
      target: [mic_knl]
      providers:
        mpi: [cray-mpich]
        blas: [cray-libsci]
        lapack: [cray-libsci]
        scalapack: [cray-libsci]
    gcc:
      buildable: false
      externals:
        - spec: gcc@6.3.0 languages=c,c++,fortran
          prefix: /opt/gcc/6.3.0/snos
          modules: [PrgEnv-gnu]
          extra_attributes:
            compilers:
              c: /opt/gcc/6.3.0/snos/bin/gcc
              cxx: /opt/gcc/6.3.0/snos/bin/g++
              fortran: /opt/gcc/6.3.0/snos/bin/gfortran
    cray-mpich:
      externals:
        - spec: cray-mpich@7.6.3
          modules: [cray-mpich/7.6.3]
    cray-libsci:
      buildable: false
      externals:
        - spec: cray-libsci@17.09.1+mpi
          modules: [cray-libsci/17.09.1]
