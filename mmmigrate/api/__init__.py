"""One function for each command, joining the packages below it."""
