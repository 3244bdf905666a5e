# Differential fear conditioning. One cue ends with a pulse in 75% of its trials, and the other never does.
# Which picture is the threat cue alternates between participants. Read docs/stimulators.md before you connect anyone.
format: 1
name: Fear conditioning
seed: 1
language: en
between: {threat_cue: [a, b]}
blocks:
  - name: acquisition
    manifest: &cues "manifests/cues-{threat_cue}.csv"
    repeat: 8
    order: mixed
    max_run: 2
    assign: {us: {yes: 3, no: 1}}
    instructions: You will see two pictures many times. Sometimes you will feel a pulse. Please keep still.
    trial:
      - baseline: 2
      - stimulus:
          seconds: 6
          during: [{at: end, pulse: shock, name: us, when: {us: yes, label: threat}}]
      - rest: [10, 14]
  - name: expectancy
    manifest: *cues
    trial:
      - baseline: 2
      - stimulus: 2
      - vas: {name: expected, text: How likely is a pulse after this picture?, low: not at all, high: certain}
  - name: extinction
    manifest: *cues
    repeat: 8
    order: mixed
    max_run: 2
    instructions: The pictures will now go on.
    trial: [{baseline: 2}, {stimulus: 6}, {rest: [10, 14]}]
scoring:
  analyses: []
  measures:
    scr: {channels: [palm], statistic: scr, window: [1, 4], transform: sqrt, blocks: [acquisition, extinction]}
  contrasts:
    conditioning: {label: {threat: 1, safe: -1}}
