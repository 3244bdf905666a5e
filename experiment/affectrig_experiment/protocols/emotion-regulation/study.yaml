# Look or reappraise, in two groups and two visits. Each visit shows 72 of the 144 pictures, and none comes twice.
format: 1
name: Emotion regulation
seed: 1
language: en
between: {group: [control, training]}
visits: 2
blocks:
  - name: before
    trial:
      - questionnaire: &mood
          name: mood
          items: manifests/mood.csv
          text: "Right now, I feel …"
          points: 5
          labels: [not at all, a little, moderately, quite, very]
  - name: resting
    instructions: Please sit still and relax for three minutes, with your eyes open.
    trial: [{baseline: 5}, {stimulus: 180}]
  - name: pictures
    manifest: manifests/regulation.csv
    sample: 72
    assign: {instruction: [look, reappraise]}
    break_every: 24
    instructions: |
      A word comes before each picture. After "look", let your feelings come as they do.

      After "reappraise", keep looking, and think of the picture in a way that makes you feel less.
    trial:
      - fixation: 1
      - text: {say: "{instruction}", seconds: 2, name: cue}
      - baseline: [1, 1.5]
      - stimulus: 6
      - blank: 1
      - likert: {name: valence, pictures: valence, text: How unpleasant or pleasant do you feel?}
      - likert: {name: arousal, pictures: arousal, text: How calm or aroused do you feel?}
      - rest: [4, 6]
  - name: after
    trial: [{questionnaire: *mood}]
scoring:
  analyses: []                       # the measures only; remove this line to train classifiers too
  measures:
    lpp: {channels: [Cz, Pz], reference: [TP9, TP10], band: [0.1, 30], window: [0.4, 1], baseline: [-0.2, 0]}
    frown: {channels: [corrugator], window: [0, 6], bin: 0.5, baseline: {at: cue, window: [-1, 0]}, log_ratio: true}
    scr: {channels: [palm], statistic: scr, window: [1, 4], threshold: 0.02, transform: log1p}
    heart: {channels: [chest], window: [0, 6], bin: 0.5, baseline: [-1, 0]}
    deceleration: {channels: [chest], statistic: deceleration, window: [0, 3]}
    acceleration: {channels: [chest], statistic: acceleration, window: [3, 6]}
    skin_level: {channels: [palm], statistic: scl, blocks: [resting]}
    rmssd: {channels: [chest], statistic: rmssd, blocks: [resting]}
    asymmetry: {channels: [F4], minus: [F3], reference: average, statistic: power, band: [8, 13], blocks: [resting]}
  contrasts:
    emotional: {label: {negative: 0.5, positive: 0.5, neutral: -1}}
    reappraisal: {instruction: {reappraise: 1, look: -1}}
