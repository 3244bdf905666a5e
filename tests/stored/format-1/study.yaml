format: 1
name: Stored
blocks:
  - name: clips
    manifest: manifests/clips.csv
    trial:
      - baseline: 1
      - stimulus: {rate: {name: valence}}
      - likert: {name: liking, seconds: 1}
