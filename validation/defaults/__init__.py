"""Do the defaults mislead? Fixed truths are simulated, and fitted as a user would fit them."""
