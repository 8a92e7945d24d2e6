"""Population-adjusted indirect comparisons of two studies: MAIC and STC (NICE TSD 18)."""
