"""The loop run against known labels, to compare strategies and rankings."""

from arpal.simulation.results import Simulation
from arpal.simulation.runs import simulate

__all__ = ["Simulation", "simulate"]
