"""The tables that each part of a model adds to a fit's results."""
