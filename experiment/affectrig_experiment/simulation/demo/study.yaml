# Shortened so that it runs in under two minutes. Real baselines and rests are much longer.
format: 1
name: Sun and rain
seed: 1
scoring: {permutations: 39}   # 199 by default; fewer keep the demo short
blocks:
  - name: pictures
    manifest: manifests/pictures.csv
    instructions: This is a short demonstration. It answers its own questions.
    trial:
      - fixation: 0.5
      - baseline: 1
      - stimulus: 2
      - likert: {name: valence, points: 10, low: extremely negative, high: extremely positive}
      - rest: [0.3, 0.6]
  - name: films
    manifest: manifests/films.csv
    trial:
      - baseline: 2
      - stimulus
      - question: {name: attentive, text: "Could you watch the film carefully?", choices: [yes, no]}
      - question: {name: content, text: "What did you see?"}
      - affect_grid
      - rest: 0.5
  - name: recall
    recall: {of: films, dimensions: [valence]}
