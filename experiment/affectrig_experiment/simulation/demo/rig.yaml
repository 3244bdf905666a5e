format: 1
screen: {fullscreen: false, size: [1024, 700], background: black}
devices:
  eeg: {kind: eeg, simulated: true}
  fnirs: {kind: fnirs, simulated: true}
  emg: {kind: emg, simulated: true}
  camera: {kind: face, simulated: true}
