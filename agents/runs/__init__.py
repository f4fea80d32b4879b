"""Run folders: what a run stores, and how an agent comes back from one."""
