"""Play in the terminal, by a person or by an agent, and videos of it."""
