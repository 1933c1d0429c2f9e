"""Arrays to and from a device."""

import numpy as np

import tenon


def on(device, values, dtype=None):
    return tenon.from_dlpack(np.asarray(values, dtype)).to(device)


def fetch(tensor):
    return np.asarray(tensor.to("cpu"))
