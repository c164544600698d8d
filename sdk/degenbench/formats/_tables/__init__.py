"""Reading tables from CSV, Excel workbooks, JSON and JSON Lines."""
