"""What was understood of the data, and what deserves a second look."""
