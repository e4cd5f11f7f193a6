version: 1
criteria:
- test: Sample %size=1
  nodes: 2
  metric: rate
  unit: MB/s
  reference: 100.0
  below: 8%
  max_variation: 10%
  min_trials: 3
  learnt_from: before
