"""From a table's headings and cells to the roles that they play."""
