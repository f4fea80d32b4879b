"""From the `result.json` files of many runs to tables, curves and a page."""
