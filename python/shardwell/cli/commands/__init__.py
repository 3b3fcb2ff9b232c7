"""The commands, one to a module.

The module NAME defines the click command NAME, with `_` for `-`. To add a command, add its module
here and its line to `_TASKS` in `cli/__init__.py`.
"""
