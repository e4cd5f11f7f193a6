version: 1
margins:
- test: Ior %n=1
  metric: time
  margin: 15%
- code: hpcg
  partition: gpu
  nodes: 4
  margin: 8%
