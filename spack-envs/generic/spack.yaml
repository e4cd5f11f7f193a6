# Any Linux machine. `shakedown stack` finds its compilers and its MPI, and adds them here.
spack:
  include:
    - ../common/concretizer.yaml
    - ../common/definitions.yaml
    - ../common/packages.yaml
  view: false
  specs:
    - $codes
    - $libraries
