"""Study baselines, and the bridges that join a broken network through them."""
