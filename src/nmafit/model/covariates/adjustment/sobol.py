"""Sobol points, the same as SciPy's: importing `scipy.stats.qmc` would add over half to a whole adjusted fit's time.

The direction numbers are those of S. Joe and F. Y. Kuo (2008), "Constructing Sobol sequences with better
two-dimensional projections", SIAM J. Sci. Comput. 30, 2635-2654, as tabulated in SciPy.
"""

import numpy as np

from nmafit.arrays import Ints

DIRECTIONS = """
3:1 7:1,3 11:1,3,1 13:1,1,1 19:1,1,3,3 25:1,3,5,13 37:1,1,5,5,17 41:1,1,5,5,5 47:1,1,7,11,19 55:1,1,5,1,1
59:1,1,1,3,11 61:1,3,5,5,31 67:1,3,3,9,7,49 91:1,1,1,15,21,21 97:1,3,1,13,27,49 103:1,1,1,15,7,5
109:1,3,1,15,13,25 115:1,1,5,5,19,61 131:1,3,7,11,23,15,103 137:1,3,7,13,13,15,69 143:1,1,3,13,7,35,63
145:1,3,5,9,1,25,53 157:1,3,1,13,9,35,107 167:1,3,1,5,27,61,31 171:1,1,5,11,19,41,61 185:1,3,5,3,3,13,69
191:1,1,7,13,1,19,1 193:1,3,7,5,13,19,59 203:1,1,3,9,25,29,41 211:1,3,5,13,23,1,55 213:1,3,7,3,13,59,17
"""
"""From the second dimension on, a primitive polynomial in binary and its first direction numbers."""


def sobol_cells(dimensions: int, bits: int) -> Ints:
    """(2**bits, dimensions): each point's coordinates, in units of 2**-bits."""
    numbers = [[1] * bits]
    for entry in DIRECTIONS.split()[: dimensions - 1]:
        polynomial, *directions = map(int, entry.replace(":", ",").split(","))
        degree = len(directions)
        while len(directions) < bits:
            new = directions[-degree]  # their recurrence, in which the polynomial picks the earlier numbers
            for back in range(1, degree + 1):
                new ^= (polynomial >> (degree - back) & 1) * directions[-back] << back
            directions.append(new)
        numbers.append(directions[:bits])
    # In Gray code order, each doubling reflects the points so far and flips one direction.
    cells = np.zeros((1, dimensions), np.intp)
    for direction in (np.array(numbers) << np.arange(bits)[::-1]).T:
        cells = np.concatenate([cells, cells[::-1] ^ direction])
    return cells
