"""The scripts that make the local judge's trained parts. They are not installed."""
