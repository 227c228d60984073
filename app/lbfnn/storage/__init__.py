"""The database: its tables, transactions, large values and job queue."""
