"""Draws the demo's harmless stimuli: hills in sunshine, and hills in rain."""

import random
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from affectrig_experiment.simulation.clips import SOUND_RATE, write_video

WIDTH, HEIGHT = 1280, 960
FPS = 25
CLIP_WIDTH, CLIP_HEIGHT = 480, 400


def landscape(sunny: bool, seed: int) -> Image.Image:
    """Draw one picture."""
    rng = random.Random(f"{sunny}{seed}")
    sky = ("#3f9be0", "#fdf0c8") if sunny else ("#232833", "#737b88")
    image = ImageOps.colorize(Image.linear_gradient("L").resize((WIDTH, HEIGHT)), *sky)
    draw = ImageDraw.Draw(image)
    if sunny:
        draw.circle((rng.uniform(250, 1030), 330), 95, "#ffd84a")
    for _ in range(3 if sunny else 9):
        x, y = rng.uniform(0, WIDTH), rng.uniform(70, 260)
        for across, up, radius in ((-70, 0, 45), (0, 22, 66), (72, 0, 48), (0, -8, 40)):
            draw.circle((x + across, y - up), radius, "#ffffff" if sunny else "#3b424f")
    across_picture = np.linspace(0, WIDTH, 80)
    for depth, colour in enumerate(("#9ad07a", "#62b25c", "#3b8f4c") if sunny else ("#555f5e", "#3e4847", "#293130")):
        ridge = 590 + 115 * depth + 50 * np.sin(across_picture / rng.uniform(150, 260) + rng.uniform(0, 6))
        draw.polygon([*zip(across_picture, ridge, strict=True), (WIDTH, HEIGHT), (0, HEIGHT)], colour)
    for _ in range(40 if sunny else 220):
        x, y = rng.uniform(0, WIDTH), rng.uniform(0, HEIGHT)
        if sunny:
            draw.circle((x, 880 + y / 14), 7, rng.choice(("#ffffff", "#ffd84a", "#f48fb1")))
        else:
            draw.line((x, y, x - 7, y + 34), "#9aa6b5", 2)
    return image


def write_clip(path: Path, sunny: bool, seed: int, seconds: int) -> None:
    """Write a pan across a landscape, with a cheerful or a sad tune."""
    picture = np.asarray(landscape(sunny, -seed).reduce(2))
    lefts = np.linspace(0, picture.shape[1] - CLIP_WIDTH, seconds * FPS).astype(int)
    frames = ((n / FPS, picture[-CLIP_HEIGHT:, left : left + CLIP_WIDTH].copy()) for n, left in enumerate(lefts))
    time = np.arange(seconds * SOUND_RATE) / SOUND_RATE
    notes = np.array([523.3, 659.3, 784.0, 659.3] if sunny else [220.0, 207.7, 174.6, 164.8])
    beat = time * (2 if sunny else 1)
    tune = np.sin(2 * np.pi * notes[beat.astype(int) % 4] * time) * np.sin(np.pi * (beat % 1)) ** 2
    write_video(path, frames, FPS, 0.08 * tune)
