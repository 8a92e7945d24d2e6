"""How far two summaries of one posterior may differ by Monte Carlo error alone."""

import math

Z = 4.5
"""Standard errors allowed: about one false alarm in 150,000 comparisons."""

# The standard error of each statistic, in units of sd / sqrt(ess). For a normal posterior the factors are 1,
# 0.71, 1.25 and 2.67; those of the SD and the tails allow for a mixture over tau, with tails like t on 5 df.
ERRORS = {"mean": 1.0, "sd": 1.5, "median": 1.25, "q025": 4.0, "q975": 4.0}


def tolerance(statistic: str, sd: float, *sizes: float, rounding: float = 0.0) -> float:
    """For the difference between runs with these effective sizes."""
    return Z * ERRORS[statistic] * sd * math.sqrt(sum(1 / size for size in sizes)) + rounding
