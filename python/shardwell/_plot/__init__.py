"""Plots of tuning runs, analyses, plans, simulations and surveys. They need matplotlib."""
