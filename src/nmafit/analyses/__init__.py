"""The analyses beyond one fit: `registry` lists them, and each returns an `Answer`."""
