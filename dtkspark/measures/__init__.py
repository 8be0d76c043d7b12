"""The published measures of syntax, from flat trees to a row for each document."""
