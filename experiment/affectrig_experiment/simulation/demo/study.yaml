# Shortened so that a session takes about a minute and a half. Real baselines, films and rests are much longer.
format: 1
name: Sun and rain
seed: 1
blocks:
  - name: pictures
    manifest: manifests/pictures.csv
    sample: 12
    instructions: This is a short demonstration. It answers its own questions.
    trial:
      - baseline: 1
      - stimulus: 2
      - likert: {name: valence, points: 10, low: extremely negative, high: extremely positive}
      - rest: [0.3, 0.6]
  - name: films
    manifest: manifests/films.csv
    sample: 2
    trial:
      - baseline: 2
      - stimulus: {rate: {name: valence}}
      - affect_grid
      - rest: 0.5
scoring:
  permutations: 39   # 199 by default; fewer keep the demo short
  measures:
    frown: {channels: [corrugator], window: [0, 2], bin: 0.25, baseline: [-1, 0], log_ratio: true, blocks: [pictures]}
