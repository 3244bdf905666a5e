# Affective priming: a word is shown for three frames, and the next word is judged as unpleasant or pleasant.
# The words are English examples, and are not matched for length or frequency. For other languages, put {language} in the manifests' paths.
format: 1
name: Affective priming
seed: 1
language: en
blocks:
  - name: practice
    manifest: manifests/priming-practice.csv
    practice: true
    repeat: 4                        # at most
    until: {target_correct: {at_least: 0.8}}
    instructions: |
      A word will flash, and then another will stay. Judge the second word as quickly and accurately as you can.

      Press F if it is unpleasant, and J if it is pleasant. First comes some practice.
    trial:
      - fixation: 0.5
      - &prime {text: {say: "{prime}", frames: 3, name: prime_word}}
      - &gap {blank: {frames: 6}}
      - &target {stimulus: {seconds: 2, name: target, keys: [f, j], correct: "{key}", ends_on_key: true}}
      - text: {say: Wrong, seconds: 0.7, when: {target_correct: no, target: [f, j]}}
      - text: {say: Too slow, seconds: 0.7, when: {target: none}}
      - rest: [0.8, 1.2]
  - name: priming
    manifest: manifests/priming.csv
    repeat: 2
    break_every: 48
    instructions: That was the practice. Go on in the same way, with F for unpleasant and J for pleasant.
    trial: [{fixation: 0.5}, *prime, *gap, *target, {rest: [0.8, 1.2]}]
scoring:
  factors: [congruence]
  contrasts:
    priming: {congruence: {incongruent: 1, congruent: -1}}
