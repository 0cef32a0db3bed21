"""Results to Plotly figures, for pages and report alike."""
