"""Many runs from one grid, on local processes or on a Ray cluster."""
