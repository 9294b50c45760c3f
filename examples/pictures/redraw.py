"""Redraw the pictures in this folder, each from the example of the same name."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt

plt.show = lambda: None
for picture in sorted(Path(__file__).parent.glob("*.png")):
    example = runpy.run_path(str(picture.parent.parent / f"{picture.stem}.py"))
    example["figure"].savefig(picture, dpi=80)
