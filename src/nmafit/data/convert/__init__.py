"""Each kind of outcome's columns: their checks, and conversions from what papers report."""
