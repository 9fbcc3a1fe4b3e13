"""The CPU back end: compiles a pass for the tile machine and runs it. No other folder knows a kernel's address."""
