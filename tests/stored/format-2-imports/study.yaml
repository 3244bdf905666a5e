format: 1
imported: true
scoring:
  baseline: 4
  analyses: []
