# A practice film and five films for facial EMG, then continuous ratings of each from memory.
format: 1
name: Films with cued recall
seed: 1
language: en
blocks:
  - name: practice
    manifest: manifests/practice.csv
    practice: true
    instructions: |
      You will see some films. Look at the cross when it shows, then watch the film and keep still.

      After each film, mark how you felt on a grid. The first film is for practice.
    trial: &film
      - fixation: 1
      - baseline: {seconds: 10, background: white}
      - stimulus
      - blank: {seconds: 10, background: white}
      - affect_grid
      - rest: {seconds: [24, 30], background: black}
  - name: films
    manifest: manifests/films.csv
    instructions: That was the practice. Five films follow.
    trial: *film
  - name: recall
    recall: {of: films, dimensions: [valence, arousal]}
