"""The files that a lab writes: study.yaml, rig.yaml, manifests and questionnaires."""
