# This PC and what is attached to it. `affectrig rig list` shows the names to use here.
format: 1
screen: {index: 0, fullscreen: true, background: black}
audio: default                     # or a device's name
