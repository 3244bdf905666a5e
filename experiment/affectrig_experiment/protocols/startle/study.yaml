# Affective startle: the blink to a burst of noise during pleasant, neutral and unpleasant pictures.
# Set the probe's level with a sound level meter at the headphones. It is at full scale, and can harm hearing.
format: 1
name: Affective startle
seed: 1
language: en
blocks:
  - name: habituation
    practice: true
    repeat: 4
    instructions: |
      Now and then you will hear a short, loud noise. You can ignore it.

      Please keep your eyes open, and look at the cross.
    trial:
      - fixation: {seconds: [10, 14], during: [{at: [3, 5], sound: stimuli/probe.wav, name: probe}]}
  - name: pictures
    manifest: manifests/startle.csv
    assign: {probed: {picture: 3, interval: 1}}     # a quarter of the probes come between pictures
    instructions: You will now see pictures. Look at each one for as long as it is shown, and ignore the noise.
    trial:
      - baseline: 2
      - stimulus:
          seconds: 6
          during: [{at: [3, 5], sound: stimuli/probe.wav, name: probe, when: {probed: picture}}]
      - rest:
          seconds: [10, 14]
          during: [{at: [4, 6], sound: stimuli/probe.wav, name: interval_probe, when: {probed: interval}}]
scoring:
  analyses: []                       # the measures only; remove this line to train classifiers too
  measures:
    startle: {channels: [orbicularis], at: probe, statistic: startle, transform: t}
  contrasts:
    valence: {label: {negative: 1, positive: -1}}
