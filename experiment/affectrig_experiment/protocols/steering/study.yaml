# Each picture is chosen from the ratings so far, to bring valence to a target. Read docs/closed-loop.md first.
# The norms in pool.csv are examples. Replace them with those of your pictures.
format: 1
name: Steering by ratings
seed: 1
language: en
blocks:
  - name: steering
    manifest: manifests/pool.csv
    adaptive:
      trials: 48
      observe: valence
      target: [6.5, 3.5, 6]          # three stretches of 16 trials. End on a pleasant one.
      policy: arx
      limits: [2, 8]                 # no picture with a norm outside these is shown
    instructions: You will now see pictures. Look at each one, and then say how you feel.
    trial:
      - baseline: 2
      - stimulus: 4
      - likert:
          name: valence
          text: How unpleasant or pleasant do you feel?
          low: unpleasant
          high: pleasant
      - rest: [1, 2]
