# The demo's simulated cohort went through this: real lengths, which the models need and a demo cannot wait for.
format: 1
name: Sun and rain
seed: 1
blocks:
  - name: full-pictures
    manifest: manifests/full-pictures.csv
    trial:
      - baseline: 5
      - stimulus: 5
      - blank: 7
      - likert: {name: valence, points: 10, low: extremely negative, high: extremely positive}
      - rest: [8, 12]
  - name: full-films
    manifest: manifests/full-films.csv
    trial:
      - baseline: 10
      - stimulus
      - affect_grid
      - rest: 15
  - name: full-recall
    recall: {of: full-films, dimensions: [valence]}
