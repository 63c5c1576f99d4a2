"""Where a program's host time goes: the agent that runs in it, the record, and its views."""
