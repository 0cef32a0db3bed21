"""From tables and a cohort spec to a cohort: roles, joins, rows, outcomes and variables."""
