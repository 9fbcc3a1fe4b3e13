"""Energy: a year of clear-sky sunlight on every slope of a landscape. Usage: solar_yield.py [PIXELS]"""

import sys

import numpy as np

pixels = int(sys.argv[1]) if len(sys.argv) > 1 else 700
latitude = np.radians(46.5)

north, east = np.mgrid[0:20_000 : pixels * 1j, 0:20_000 : pixels * 1j]
height = 1500 + 700 * np.sin(east / 1700) * np.cos(north / 2300) + 150 * np.sin((east + north) / 500)
rise_north, rise_east = np.gradient(height, 20_000 / (pixels - 1))
slope = np.arctan(np.hypot(rise_east, rise_north))
aspect = np.arctan2(-rise_east, -rise_north)

energy = np.zeros_like(height)
for day in range(15, 365, 30):
    declination = np.radians(23.45) * np.sin(2 * np.pi * (284 + day) / 365)
    for hour in np.arange(4.5, 20):
        angle = np.radians(15 * (hour - 12))
        up = np.sin(latitude) * np.sin(declination) + np.cos(latitude) * np.cos(declination) * np.cos(angle)
        if up < 0.03:
            continue
        azimuth = np.pi + np.arctan2(
            np.sin(angle), np.cos(angle) * np.sin(latitude) - np.tan(declination) * np.cos(latitude)
        )
        beam = 1353 * 0.7 ** ((np.exp(-height / 8434) / up) ** 0.678)
        facing = up * np.cos(slope) + np.sqrt(1 - up**2) * np.sin(slope) * np.cos(azimuth - aspect)
        energy += 365 / 12 * beam * (np.maximum(facing, 0) + 0.05 * (1 + np.cos(slope))) / 1000

best = np.unravel_index(energy.argmax(), energy.shape)
print(f"from {energy.min():.0f} to {energy.max():.0f} kWh a square metre")
print(f"the best slope is {np.degrees(slope[best]):.0f} degrees")
