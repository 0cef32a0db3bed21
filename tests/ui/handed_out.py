"""What a screen hands out: its downloads and its charts."""

import fnmatch
import json

from pdrisk.ui import downloads


def record_downloads(monkeypatch):
    """A dictionary that fills with each button's file name and the function that makes the file."""
    offered, next_request = {}, downloads._next_request

    def recording(name, make):
        offered[name] = make
        return next_request(name, make)

    monkeypatch.setattr(downloads, "_next_request", recording)
    return offered


def figure_of(app, key):
    (chart,) = (one for one in app.get("plotly_chart") if one.proto.id.endswith(f"-{key}"))
    return json.loads(chart.proto.spec)


def labelled(widgets, label):
    """By the label as it is read, without a code span's marks."""
    (widget,) = (one for one in widgets if one.label.lstrip("` ").startswith(label))
    return widget


def named(offered, pattern):
    """The content of the one download whose name fits."""
    [name] = fnmatch.filter(offered, pattern)
    return offered[name]()
