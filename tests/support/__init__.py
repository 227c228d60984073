"""Real servers, workers and databases for the tests and the fault run."""
