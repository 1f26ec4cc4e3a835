"""The agent and its doors. Internal: the public surface is the commands, routes, settings and formats."""
