"""An export laid along the calendar: when each series begins, stops, changes its name or steps."""
