# Twenty pictures and twenty short clips, half positive and half negative, for EEG, fNIRS and a webcam.
format: 1
name: Pictures and clips
seed: 1
language: en
counterbalance: [clips, pictures]
blocks:
  - name: clips
    manifest: manifests/clips.csv
    instructions: You will see some short clips. Watch each one closely and keep your head still. A few questions follow each clip.
    trial:
      - baseline: 5
      - stimulus
      - blank: 7                 # keeps the questions out of the fNIRS response
      - question: {name: attentive, text: "Could you watch the clip carefully?", choices: [yes, no]}
      - question: {name: content, text: "What did you see?"}
      - question: {name: affect, text: "Was the feeling positive or negative?", choices: [positive, negative]}
      - likert: {name: valence, points: 10, low: extremely negative, high: extremely positive}
      - rest: [2, 5]
  - name: pictures
    manifest: manifests/pictures.csv
    instructions: You will see some pictures. Look at each one for as long as it shows and keep your head still. A few questions follow each picture.
    trial:
      - baseline: 5
      - stimulus: 5
      - blank: 7
      - question: {name: attentive, text: "Could you look at the picture carefully?", choices: [yes, no]}
      - question: {name: content, text: "What did you see?"}
      - question: {name: affect, text: "Was the feeling positive or negative?", choices: [positive, negative]}
      - likert: {name: valence, points: 10, low: extremely negative, high: extremely positive}
      - rest: [3, 7]             # with the quickest answers, onsets are still about 30 s apart
