format: 1
devices: {emg: {kind: emg, simulated: true}}
