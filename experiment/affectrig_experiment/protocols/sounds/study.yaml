# Music or natural sounds of equal loudness. Valence is rated while listening, and arousal afterwards in cued recall.
format: 1
name: Affective sounds
seed: 1
language: en
blocks:
  - name: sounds
    manifest: manifests/sounds.csv
    loudness: -26                    # in LUFS; remove this line to keep each file's own level
    instructions: |
      You will hear some sounds. While each plays, move the mouse left and right to show how unpleasant or pleasant you feel.
    trial:
      - baseline: 3
      - stimulus: {rate: valence}
      - likert: {name: liking, text: How much did you like it?, low: not at all, high: very much}
      - rest: [4, 6]
  - name: recall
    instructions: You will now hear the sounds again. Remember how you felt the first time, and show it with the mouse.
    recall: {of: sounds, dimensions: [arousal]}
scoring:
  analyses: []                       # remove this line to predict the ratings from the EMG too
