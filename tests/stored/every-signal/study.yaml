format: 1
name: Every signal
seed: 17
blocks:
  - name: pictures
    manifest: manifests/pictures.csv
    trial:
      - baseline: 2
      - stimulus: 3
      - likert: {name: valence}
      - rest: [0.5, 1]
  - name: films
    manifest: manifests/films.csv
    trial:
      - baseline: 2
      - stimulus: {seconds: 14, rate: [valence]}
scoring:
  permutations: 39
  features: [statistics, wavelet, hoc, beta_alpha, glm]
  measures:
    late_potential: {channels: [P7, P8], reference: average, band: [0.1, 30], window: [0.4, 1], baseline: [-0.2, 0]}
    frontal_alpha: {channels: [F4], minus: [F3], band: [8, 13], statistic: power}
    frown: {channels: [corrugator], window: [0, 3], baseline: [-1, 0], bin: 1}
    sweat: {channels: [eda], window: [1, 4], baseline: [-1, 0], statistic: peak}
    heart: {channels: [ecg], window: [0.5, 3], baseline: [-1, 0]}
