# This PC and what is attached to it. `affectrig rig list` shows the names to use here.
format: 1
screen: {index: 0, fullscreen: true, background: black}
audio: default                     # or a device's name, or none
mains_hz: 50
devices:
  eeg: {kind: eeg, unit: uV, lsl: {name: EmotivDataStream-EEG}}
  fnirs: {kind: fnirs, file: cobi}   # its own program records
  camera: {kind: face, webcam: 0}
triggers:
  - {serial: COM3, box: raw}         # to COBI Studio
