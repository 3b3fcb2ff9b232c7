"""Devices that are implemented in Python: those of users, and those at URLs."""
