# Continuous valence while watching clips, with no devices.
format: 1
name: Continuous ratings
seed: 1
language: en
blocks:
  - name: clips
    manifest: manifests/clips.csv
    instructions: |
      You will see some clips. While each plays, show how you feel from moment to moment.

      Move the mouse left for unpleasant and right for pleasant. There is no need to click.
    trial:
      - fixation: 1
      - stimulus: {rate: {name: valence, range: [1, 9], low: unpleasant, high: pleasant}}
      - rest: 3
