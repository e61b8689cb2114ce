"""The river crossing (Jolley and Channon 2017) as rules on arrays. See docs/river.md."""

from riverworld.decision import DEFAULT_TABLE, DecisionNetwork, decision_table
from riverworld.layout import format_layout, parse_layout
from riverworld.shunting import shunt
from riverworld.state import Cell, Failure

__all__ = [
    "DEFAULT_TABLE",
    "Cell",
    "DecisionNetwork",
    "Failure",
    "decision_table",
    "format_layout",
    "parse_layout",
    "shunt",
]
