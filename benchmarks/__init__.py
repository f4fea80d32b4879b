"""The command line, and one script for each agent."""
