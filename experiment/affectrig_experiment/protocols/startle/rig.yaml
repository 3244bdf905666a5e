# This PC and what is attached to it. `affectrig rig list` shows the names to use here.
format: 1
screen: {index: 0, fullscreen: true, background: black}
audio: default                     # or a device's name
mains_hz: 50
devices:
  emg:
    kind: emg
    unit: uV
    lsl: {type: EMG}                 # at 1000 Hz or more
    channels: {1: orbicularis, 2: corrugator}
