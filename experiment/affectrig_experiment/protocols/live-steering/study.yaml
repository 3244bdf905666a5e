# Each picture is chosen from a live estimate of valence, from facial EMG. Read docs/closed-loop.md first.
# Make the model from an earlier study with ratings: affectrig train EARLIER -o THIS_STUDY/valence.model
# The norms in the manifests are examples. Replace them with those of your pictures.
format: 1
name: Steering by EMG
seed: 1
language: en
live: {model: valence.model, calibration: calibration}
blocks:
  - name: calibration                # it gives this person's usual levels, so its pictures should be balanced
    manifest: manifests/calibration.csv
    practice: true
    instructions: You will now see pictures. Look at each one, and then say how you feel.
    trial: &trial
      - baseline: 2
      - stimulus: 6
      - likert:
          name: valence
          text: How unpleasant or pleasant do you feel?
          low: unpleasant
          high: pleasant
      - rest: [1, 2]
  - name: steering
    manifest: manifests/pool.csv
    adaptive:
      trials: 48
      observe: live                  # the ratings steer nothing, and so show whether the feeling followed
      target: [6.5, 3.5, 6]          # three stretches of 16 trials. End on a pleasant one.
      policy: arx
      limits: [2, 8]                 # no picture with a norm outside these is shown
    trial: *trial
scoring:
  analyses: []
