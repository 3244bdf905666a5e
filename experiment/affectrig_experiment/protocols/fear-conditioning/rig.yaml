# This PC and what is attached to it. `affectrig rig list` shows the names to use here.
format: 1
screen: {index: 0, fullscreen: true, background: black}
audio: none
mains_hz: 50
devices:
  skin: {kind: eda, unit: uS, lsl: {type: GSR}, channels: {1: palm}}
stimulators:
  shock: {serial: COM4, code: 128, pulse_ms: 10, min_interval: 10, max_pulses: 8}     # on a port of its own
