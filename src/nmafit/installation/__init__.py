"""`nmafit validate`: checks an installation against reference values."""
