"""Draws an fNIRS band and facial EMG electrodes on a face, to test a tracker on people who look like participants."""

import cv2
import numpy as np

from affectrig.data.recording import Samples
from affectrig_signals.face.tracking import LEFT_EYE, RIGHT_EYE

_BAND_EDGE = [162, 70, 105, 107, 9, 336, 334, 300, 389]
"""The mesh's points along the band's lower edge, which touches the brows."""
_ELECTRODES = [55, 66, 50, 205]
"""Those over the corrugator and the zygomaticus of one side (Fridlund and Cacioppo, 1986)."""


def with_sensors(picture: Samples, mesh: Samples) -> Samples:
    """Returns a copy of an RGB picture with the sensors drawn on the face that has this mesh."""
    drawn, points = picture.copy(), mesh[:, :2]
    eye_distance = float(np.linalg.norm(points[LEFT_EYE] - points[RIGHT_EYE]))
    up = 0.3 * (points[10] - points[152])
    band = np.vstack([points[_BAND_EDGE], points[_BAND_EDGE[::-1]] + up])
    cv2.fillPoly(drawn, [np.rint(band).astype(np.int32)], (30, 30, 34), cv2.LINE_AA)
    for centre in points[_ELECTRODES]:
        start, end = (np.rint(place).astype(int).tolist() for place in (centre, points[234] + up / 2))
        cv2.circle(drawn, start, round(0.085 * eye_distance), (235, 235, 230), -1, cv2.LINE_AA)
        cv2.line(drawn, start, end, (170, 40, 40), max(round(0.015 * eye_distance), 1), cv2.LINE_AA)
        cv2.circle(drawn, start, round(0.04 * eye_distance), (50, 50, 55), -1, cv2.LINE_AA)
    return drawn
