# Each rater rates 12 of 40 clips. Any ten slots in a row from 1, 11, 21 … cover every clip three times.
# For several PCs: `affectrig participants add STUDY 30`, copy the study to each, and `affectrig merge` at the end.
format: 1
name: Annotation
seed: 1
language: en
blocks:
  - name: clips
    manifest: manifests/annotation.csv
    sample: 12
    break_every: 6
    instructions: |
      You will see some clips. While each plays, show how you feel from moment to moment.

      Move the mouse left for unpleasant and right for pleasant. There is no need to click.
    trial:
      - fixation: 1
      - stimulus: {rate: {name: valence, range: [-100, 100], low: unpleasant, high: pleasant}}
      - vas: {name: familiar, text: How well did you know this clip?, low: not at all, high: very well}
      - rest: 2
