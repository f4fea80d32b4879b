"""What every text domain shares: the contract of the single and the vector env."""
