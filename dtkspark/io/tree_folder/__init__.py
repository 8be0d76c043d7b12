"""The folder that ``parse`` writes, and that every command reads."""
