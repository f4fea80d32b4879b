"""Importing this package registers every environment id with Gymnasium."""

from verbgym.envs.montezuma import register_montezuma
from verbgym.envs.registration import register_domain

register_domain("TextWorldCooking", ["D1", "D2", "D3", "D4"], "verbgym.envs.cooking.domain:COOKING")
register_domain("VirtualHomeTidy", ["D1", "D2"], "verbgym.envs.tidying.domain:TIDYING")
register_montezuma()
