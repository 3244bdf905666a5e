# This PC and what is attached to it. `affectrig rig list` shows the names to use here.
format: 1
screen: {index: 0, fullscreen: true, background: black}
audio: none
mains_hz: 50
devices:
  eeg: {kind: eeg, unit: uV, lsl: {type: EEG}}
  body:
    lsl: {name: Physiology}
    channels:
      1: {name: corrugator, kind: emg, unit: uV}
      2: {name: zygomaticus, kind: emg, unit: uV}
      3: {name: palm, kind: eda, unit: uS}
      4: {name: chest, kind: ecg, unit: mV}
