"""Driving the screens that show a finished run."""

from tests.ui.idle_worker import opened, text_of


def screen(name):
    return opened(f"pages/{name}.py")


def checked(app):
    assert not app.exception
    return app


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label.startswith(label))


def section(app, name):
    return checked(labelled(app.segmented_control, "Section").set_value(name).run())


def every_section(app):
    for name in labelled(app.segmented_control, "Section").options:
        yield name, section(app, name)


def words(app):
    """Without Markdown's escapes."""
    return text_of(app).replace("\\", "")


def charts(app):
    return [chart.proto.spec for chart in app.get("plotly_chart")]


def keyed(widgets, key):
    """Whichever turn of `key_while` it is at."""
    return next(one for one in widgets if (one.key or "").split("-turn-")[0] == key)
