"""The pictures in a manuscript hold what their charts hold."""

import io
import zipfile

import numpy as np
import plotly.graph_objects as go

from pdrisk.charts.print import image
from pdrisk.report.blocks import PrintFigure
from pdrisk.report.manuscript import manuscript
from pdrisk.report.sections import WriteUp
from pdrisk.storage.evaluation import RunEvaluation


def test_every_named_curve_leaves_its_mark_in_the_word_file(binary_run):
    evaluation = RunEvaluation(binary_run, 1)
    ratios = evaluation.ratios()
    with zipfile.ZipFile(io.BytesIO(manuscript(evaluation, ratios))) as file:
        pictures = {file.read(name) for name in file.namelist() if name.endswith(".png")}
    curves = {}
    for figure in WriteUp(evaluation, ratios).blocks():
        if not isinstance(figure, PrintFigure):
            continue
        assert (whole := image(figure.chart, "png", figure.width)) in pictures
        for place, trace in enumerate(figure.chart.data):
            if trace.type == "scatter" and trace.name and "lines" in (trace.mode or ""):
                without = go.Figure(figure.chart)
                without.data[place].y = np.full(len(trace.y), np.nan)  # its legend stays
                assert image(without, "png", figure.width) != whole, (figure.name, trace.name)
                curves.setdefault(figure.name, []).append(trace.name.split(",")[0])
    assert {"Model", "Logistic"} <= set(curves["roc"])
    assert {"calibration", "decision-curve"} <= set(curves)
