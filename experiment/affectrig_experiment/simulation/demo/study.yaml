# Shortened so that a session takes under a minute. Real baselines, films and rests are much longer.
format: 1
name: Sun and rain
seed: 1
blocks:
  - name: pictures
    manifest: manifests/pictures.csv
    sample: 6
    instructions: This is a short demonstration. It answers its own questions.
    trial:
      - baseline: 1
      - stimulus: 1
      - likert: {name: valence, points: 10, low: extremely negative, high: extremely positive}
      - rest: [0.1, 0.2]
  - name: films
    manifest: manifests/films.csv
    sample: 1
    trial:
      - baseline: 1
      - stimulus: {rate: {name: valence}}
scoring:
  permutations: 39   # 199 by default; fewer keep the demo short
  measures:
    frown: {channels: [corrugator], window: [0, 1], bin: 0.25, baseline: [-1, 0], log_ratio: true, blocks: [pictures]}
