"""One module for each subcommand. Tyro parses its function `command`, unless it has its own `parse`."""
