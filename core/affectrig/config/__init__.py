"""The files that a lab writes: study.yaml and rig.yaml."""
