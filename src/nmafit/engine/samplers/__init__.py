"""The samplers: direct draws for normal data, and Markov chains for any other."""
