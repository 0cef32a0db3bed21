"""A page on a study of several units: what was pooled, and how each unit's model did."""

from collections.abc import Mapping

from pdrisk.charts.units import units_figure
from pdrisk.report.blocks import Block, Heading, Paragraph, PrintFigure, Table
from pdrisk.report.documents import render_blocks
from pdrisk.support.phrases import NOT_A_DEVICE
from pdrisk.training.risk_model import RiskModel
from pdrisk.wording.risks import outcome_name
from pdrisk.wording.together import FIGURES, POOLED, SUMMARIES, forests, unmatched


def render_units(models: Mapping[str, RiskModel], mean: RiskModel) -> str:
    outcome = outcome_name(next(iter(models.values())).schema, -1)
    blocks: list[Block] = [Heading(f"{len(models)} units' models of “{outcome}”", level=0)]
    if any(one.schema.synthetic for one in models.values()):
        blocks.append(Paragraph("Some of these patients are synthetic.", style="caution"))
    blocks.append(Paragraph(f"{POOLED} {unmatched(mean)} {SUMMARIES} {NOT_A_DEVICE}"))
    if untested := [name for name, one in models.items() if not one.tested]:
        blocks.append(Paragraph(", ".join(untested), lead="No figures came with:"))
    for forest in forests(models):
        blocks += [Heading(forest.title, level=1), Table("units", forest.table)]
        blocks += [
            PrintFigure(name, f"{title}, with 95% intervals.", units_figure(forest, name))
            for name, title in FIGURES.items()
        ]
    return render_blocks(blocks)
