"""Time `convolve` on 2^20 values beside scipy's ``irfft(rfft(f) * rfft(g))``, on one thread."""

import time
import tracemalloc
from functools import partial

import numpy as np
from scipy import fft
from threadpoolctl import threadpool_limits

from equisvm import convolve
from equisvm.groups import Cyclic, Dihedral, Product

SIZE = 2**20
ROUNDS = 15
GROUPS = {
    "Cyclic(2^20)": Cyclic(SIZE),
    "Cyclic(1024)^2": Product(Cyclic(1024), Cyclic(1024)),
    "Cyclic(2^19) × Cyclic(2)": Product(Cyclic(SIZE // 2), Cyclic(2)),
    "Cyclic(32)^4": Product(*[Cyclic(32)] * 4),
    "Cyclic(16)^5": Product(*[Cyclic(16)] * 5),
    "Cyclic(8)^6 × Cyclic(4)": Product(*[Cyclic(8)] * 6, Cyclic(4)),
    "Cyclic(4)^10": Product(*[Cyclic(4)] * 10),
    "(Cyclic(2) × Cyclic(4))^6 × Cyclic(4)": Product(*[Cyclic(2), Cyclic(4)] * 6, Cyclic(4)),
    "Cyclic(2)^20": Product(*[Cyclic(2)] * 20),
    "Dihedral(2^19)": Dihedral(SIZE // 2),
}


def seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def peak_megabytes(function):
    tracemalloc.start()
    function()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 2**20


def main():
    f, g = np.random.default_rng(0).normal(size=(2, SIZE))

    def peer():
        return fft.irfft(fft.rfft(f) * fft.rfft(g))

    print("| group | ms | scipy, ms | ratio | peak MB |\n|---|---|---|---|---|")
    for name, group in GROUPS.items():
        ours = partial(convolve, f, g, group)
        # The two alternate, so that other load on the machine falls on both.
        mine, theirs = np.median([(seconds(ours), seconds(peer)) for _ in range(ROUNDS)], axis=0) * 1000
        print(f"| {name} | {mine:.0f} | {theirs:.0f} | {mine / theirs:.2f} | {peak_megabytes(ours):.0f} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
