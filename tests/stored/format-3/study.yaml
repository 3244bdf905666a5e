format: 1
name: Stored
between: {group: [a, b]}
blocks:
  - name: clips
    manifest: manifests/clips.csv
    assign: {instruction: [look, reappraise]}
    trial:
      - baseline: 1
      - stimulus: {rate: [valence, arousal]}
      - vas: {name: liking, seconds: 1}
scoring:
  measures: {frown: {channels: [corrugator], baseline: [-1, 0], reject: {over: 500, window: [-1, 1]}}}
