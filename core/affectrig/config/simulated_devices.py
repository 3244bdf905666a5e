"""The channels and kinds that simulated devices have by default."""

from affectrig.data.channels import Kind

HEADSET = ("AF3", "F7", "F3", "FC5", "T7", "P7", "O1", "O2", "P8", "T8", "FC6", "F4", "F8", "AF4")
CAP = ("Fp1", "Fp2", "F3", "Fz", "F4", "C3", "Cz", "C4", "CPz", "P3", "Pz", "P4", "O1", "O2", "TP9", "TP10")
OPTODES = tuple(f"S1_D{optode} {light}" for optode in range(1, 5) for light in ("730", "ambient", "850"))
MUSCLES = ("corrugator", "zygomaticus")
SIMULATED_KINDS = ("eeg", "fnirs", "emg", "eda", "ecg", "face", "voice")
"""The kinds that are simulated without a list of channels."""
WITHOUT_A_RIG: dict[str, Kind] = {"eeg": "eeg", "fnirs": "fnirs", "emg": "emg", "camera": "face"}
"""The devices, with their kinds, of a study that describes no rig."""
