"""Agents for environments with text actions. `load` gives back a trained one."""

from verbgym.agents.protocol import Agent, Report
from verbgym.agents.runs.loading import load
from verbgym.agents.settings import Settings

__all__ = ["Agent", "Report", "Settings", "load"]
