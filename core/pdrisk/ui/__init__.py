"""The page frame and shared widgets: the only part of the core that imports Streamlit."""
