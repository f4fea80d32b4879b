"""Reads `papers.toml`, the one place where the report knows agents and envs by name."""

import tomllib
from pathlib import Path

_PAPERS = tomllib.loads(Path(__file__).with_name("papers.toml").read_text("utf-8"))
AGENT_ORDER, ADAPTATION = _PAPERS["agent_order"], _PAPERS["adaptation"]
TABLES = [
    {"mark": "paper", **table, "source": table["source"].format(**_PAPERS["sources"])}
    for table in _PAPERS["tables"]
]
