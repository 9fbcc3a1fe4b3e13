"""Settings, facts about the machine and small shared tools. It imports no other layer."""

VERSION = "0.1.0"
