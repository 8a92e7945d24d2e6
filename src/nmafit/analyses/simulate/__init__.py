"""Networks made under a known truth, and how models do on them."""
