"""What a screen hands out: its downloads and its charts."""

import fnmatch
import json

import streamlit as st


def record_downloads(monkeypatch):
    """A dictionary that fills with each button's file name and the function that makes the file."""
    offered, button = {}, st.download_button

    def recording(label, make, name, *more, **options):
        offered[name] = make
        return button(label, make, name, *more, **options)

    monkeypatch.setattr(st, "download_button", recording)
    return offered


def figure_of(app, key):
    (chart,) = (one for one in app.get("plotly_chart") if one.proto.id.endswith(f"-{key}"))
    return json.loads(chart.proto.spec)


def labelled(widgets, label):
    """By the label as it is read, without Markdown's escapes."""
    (widget,) = (one for one in widgets if one.label.replace("\\", "").startswith(label))
    return widget


def named(downloads, pattern):
    """The content of the one download whose name fits."""
    [name] = fnmatch.filter(downloads, pattern)
    return downloads[name]()
