"""Agents for environments with text actions."""
