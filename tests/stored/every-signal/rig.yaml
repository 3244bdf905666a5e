format: 1
devices:
  eeg: {kind: eeg, simulated: true}
  fnirs: {kind: fnirs, simulated: true}
  emg: {kind: emg, simulated: true}
  eda: {kind: eda, simulated: true}
  ecg: {kind: ecg, simulated: true}
  camera: {kind: face, simulated: true}
