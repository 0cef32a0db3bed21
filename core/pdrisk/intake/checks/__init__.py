"""What would make a risk wrong: leaks, one patient taken for several, and misread values."""
