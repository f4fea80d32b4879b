"""One module for each subcommand. Its function `command` is the command line, through tyro."""
