"""The Gaussian surrogate of a problem, which gives every sampler its coordinates."""
