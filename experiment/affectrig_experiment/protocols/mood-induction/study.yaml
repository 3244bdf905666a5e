# Sad films until the participant is sad enough, against neutral films. Both groups end with a cheerful film.
format: 1
name: Mood induction
seed: 1
language: en
between: {group: [sad, neutral]}
blocks:
  - name: before
    trial:
      - &sadness {likert: {name: sad, text: How sad do you feel right now?, low: not at all, high: extremely}}
  - name: induction
    when: {group: sad}
    manifest: manifests/sad.csv
    order: listed
    until: {sad: {at_least: 7}}      # or the manifest's end
    instructions: &watch You will see some films. Let yourself feel whatever they bring up.
    trial: [{fixation: 1}, stimulus, *sadness]
  - name: control
    when: {group: neutral}
    manifest: manifests/neutral.csv
    order: listed
    instructions: *watch
    trial: [{fixation: 1}, stimulus, *sadness]
  # The task that the mood is meant to affect goes here.
  - name: after
    trial: [*sadness]
  - name: repair
    manifest: manifests/cheerful.csv
    practice: true                   # it is not scored
    trial: [{fixation: 1}, stimulus, *sadness]
