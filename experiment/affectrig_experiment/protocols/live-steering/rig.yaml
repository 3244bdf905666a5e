# This PC and what is attached to it. `affectrig rig list` shows the names to use here.
format: 1
screen: {index: 0, fullscreen: true, background: black}
audio: default                     # or a device's name
mains_hz: 50
devices:
  emg:                             # the same muscles and sampling rate as the model was trained on
    kind: emg
    unit: uV
    lsl: {type: EMG}
    channels: {1: corrugator, 2: zygomaticus}
