"""From columns with roles to a network's studies, arms and patients."""
