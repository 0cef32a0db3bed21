"""Home, and the server. Streamlit imports this file once, then runs it as a page for each visit."""

import streamlit as st

if __name__ == "__main__":
    from pdrisk.ui.home.welcome import home_screen

    home_screen()
else:
    from pdrisk.ui.server import Server

    server = Server()
    app = st.App(__file__, lifespan=server.lifespan, middleware=server.middleware)
