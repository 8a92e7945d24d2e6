"""The Python interface. `nmafit` itself gives these names."""
