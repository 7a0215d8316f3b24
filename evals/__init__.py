"""The lab, benchmarks, calibration and reports."""
