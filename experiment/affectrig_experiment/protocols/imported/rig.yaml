format: 1
mains_hz: 50                       # where the recordings were made: 60 in the Americas and western Japan
devices: {}                        # a device here can be named with `affectrig import --device`
