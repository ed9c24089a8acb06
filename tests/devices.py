"""Compilers for exported C, a thermistor, and the table that its code competes with."""

import re
import subprocess

import numpy as np

import polytame as pt

WARNINGS = "-std=c99 -pedantic -Wall -Wextra -Wdouble-promotion -Wconversion -Wshadow -Werror"
CROSS_COMPILER = "arm-none-eabi-gcc"
_DRIVER = """
#include <stdio.h>
int main(void)
{{
    {0} x[{1}];
    while (fread(x, sizeof x, 1, stdin)) {{
        const {0} y = curve({2});
        fwrite(&y, sizeof y, 1, stdout);
    }}
    return 0;
}}
"""


def run(source, x, folder, flags=""):
    """The results at int32 or float32 x. Any warning or undefined behaviour is an error."""
    c_type, program = "float" if x.dtype == np.float32 else "int32_t", folder / "curve"
    count = x[0].size
    driver = _DRIVER.format(c_type, count, ", ".join(f"x[{k}]" for k in range(count)))
    command = f"gcc {WARNINGS} -O1 -fsanitize=undefined -fno-sanitize-recover=all {flags} -xc - -o"
    subprocess.run([*command.split(), program], input=source + driver, text=True, check=True)
    return np.frombuffer(subprocess.check_output([program], input=x.tobytes()), x.dtype)


def cross_compiled(source, processor, folder):
    """The bytes of code and constants, and the library routines that it calls."""
    built = folder / "curve.o"
    command = (
        f"{CROSS_COMPILER} {WARNINGS} -Os -ffreestanding -mthumb -mcpu={processor} -c -xc - -o"
    )
    subprocess.run([*command.split(), built], input=source, text=True, check=True)
    sizes = subprocess.check_output(["arm-none-eabi-size", built], text=True)
    calls = subprocess.check_output(["arm-none-eabi-nm", "-uj", built], text=True)
    return int(sizes.splitlines()[1].split()[3]), calls.split()


def stated_error(source):
    return float(re.search(r"is within (\S+) of the fit", source)[1])


def thermistor(coldest=-40, hottest=125, resistor=10e3):
    """A 10 kΩ part in a divider on a 12-bit converter: counts, °C, and the fit to them."""
    counts = np.arange(1, 4096)
    logarithm = np.log(resistor * (4096 - counts) / counts)
    celsius = 1 / (1.129148e-3 + 2.34125e-4 * logarithm + 8.76741e-8 * logarithm**3) - 273.15
    kept = (coldest <= celsius) & (celsius <= hottest)
    counts, celsius = counts[kept].astype(np.int32), celsius[kept]
    return counts, celsius, pt.fit(counts, celsius, degree=120, names=("counts", "celsius"))


def interpolated_table(counts, celsius, tolerance, bits):
    """C for the shortest evenly spaced table of such integers, and its scale.

    The spacing is a power of two, and entries use all their bits, up to a scale of 1000. Each
    is moved by half the sag of its chords, which halves the error.
    """
    scale = min(int((2**bits - 1) / (np.ptp(celsius) + 2)), 1000)
    offset, distances = int(celsius.min() * scale) - scale, counts - counts[0]
    for shift in range(12, -1, -1):
        knots = np.arange((distances[-1] >> shift) + 2) << shift
        values = np.interp(knots, distances, celsius)
        if (beyond := distances[-1] - knots[-2]) > 0:
            values[-1] = values[-2] + (celsius[-1] - values[-2]) * 2**shift / beyond
        sags = np.diff(np.diff(values)) / 8
        values -= np.r_[sags[:1], sags, sags[-1:]] / 2 if sags.size else 0
        entries = np.rint(values * scale).astype(int) - offset
        cell, t, half = distances >> shift, distances % 2**shift, 2**shift // 2
        results = offset + entries[cell] + (np.diff(entries)[cell] * t + half >> shift)
        if np.abs(results / scale - celsius).max() <= tolerance:
            break
    c_type = "uint16_t" if bits == 16 else "int32_t"
    source = f"""#include <stdint.h>
int32_t curve(int32_t x)
{{
    static const {c_type} table[] = {{{", ".join(map(str, entries))}}};
    x = (x < {counts[0]} ? {counts[0]} : x > {counts[-1]} ? {counts[-1]} : x) - {counts[0]};
    const int32_t low = table[x >> {shift}], rise = table[(x >> {shift}) + 1] - low;
    return {offset} + low + ((rise * (x & {2**shift - 1}) + {half}) >> {shift});
}}
"""
    return source, scale
