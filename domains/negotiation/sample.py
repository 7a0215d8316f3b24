"""A fictional history to try the brief on. Its companies, people and figures are invented."""

from pathlib import Path

VENDOR = "Larkspur Cloud"
SCOPE = {"user": "demo-buyer", "project": "negotiation-demo"}
HISTORY = Path(__file__).with_name("sample_history.csv")
BENCHMARKS = Path(__file__).with_name("sample_benchmarks.csv")
