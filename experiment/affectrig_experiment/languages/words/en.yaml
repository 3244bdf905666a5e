# Every word that affectrig itself puts on the participant's screen. To change any, edit the study's words/en.yaml.
words:
  welcome: Welcome. Please sit comfortably and keep still.
  ready: We will now carry on.
  pause: A short pause. Please wait.
  break: Time for a short break.
  goodbye: That was all. Thank you.
  simulated: simulated session
  preview: "preview: nothing is saved"
  next: Next
  press_space: Press the space bar to continue
  choose: Click an answer, or press its number
  type: Type your answer, then press Enter
  select: Click or press a number, then press Enter
  select_square: Click a square or use the arrow keys, then press Enter
  select_place: Click on the line, then press Enter
  move_keys: Hold the arrow keys to rate
  move_joystick: Move the joystick to rate
  move_mouse: Move the mouse to rate
  likert: How did it make you feel?
  grid: How did you feel?
  unpleasant: unpleasant
  pleasant: pleasant
  sleepy: sleepiness
  aroused: high arousal
  stress: stress
  excitement: excitement
  depression: depression
  relaxation: relaxation
  low: low
  high: high
  recall: You will now see the films again. Remember how you felt when you first saw each one, and show it with the mouse from moment to moment.
  recall_valence: How unpleasant or pleasant did you feel at the first viewing? Move the mouse left and right.
  recall_arousal: How sleepy or aroused did you feel at the first viewing? Move the mouse down and up.
  recall_other: "Rate this as you felt it at the first viewing:"
