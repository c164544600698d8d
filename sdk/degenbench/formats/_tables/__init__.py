"""Reading tables from CSV, JSON and JSON Lines."""
