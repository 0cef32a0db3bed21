"""The search space, and optimizers that ask and are told. To add one, add a file and an entry."""

from dataclasses import dataclass

from pdrisk.search.bee_colony import BeeColony
from pdrisk.search.bso import BrainStorm
from pdrisk.search.gwo import GreyWolf, GreyWolfMarking
from pdrisk.search.ho import Hippopotamus
from pdrisk.search.hoa import Hiking
from pdrisk.search.optimizer import Optimizer, RandomSearch
from pdrisk.search.po import Puma
from pdrisk.search.pso import ParticleSwarm
from pdrisk.search.sao import QuartileSnowAblation, SnowAblation
from pdrisk.search.sso import SocialSpider
from pdrisk.search.tpe import TreeParzen
from pdrisk.search.woa import Whale


@dataclass(frozen=True)
class OptimizerEntry:
    build: type[Optimizer]  # called with dimensions, population, budget and rng
    title: str
    summary: str


OPTIMIZERS: dict[str, OptimizerEntry] = {
    "random": OptimizerEntry(
        RandomSearch,
        "Random search",
        "Tries settings at random: the baseline that any other optimizer should beat.",
    ),
    "optuna": OptimizerEntry(
        TreeParzen,
        "Optuna (TPE)",
        "Learns from every trial so far which settings look promising, and tries those next.",
    ),
    "gwm": OptimizerEntry(
        GreyWolfMarking,
        "Grey wolf marking",
        "A pack closes in on the three best settings so far, following the better ones more.",
    ),
    "gwo": OptimizerEntry(
        GreyWolf,
        "Grey wolf",
        "A pack closes in on the three best settings so far, following each equally.",
    ),
    "qsao": OptimizerEntry(
        QuartileSnowAblation,
        "Quartile snow ablation",
        "Snow ablation, with extra small steps for the best candidates and jumps for the worst.",
    ),
    "sao": OptimizerEntry(
        SnowAblation,
        "Snow ablation",
        "Scatters candidates around the best few, more tightly as they come to agree.",
    ),
    "pso": OptimizerEntry(
        ParticleSwarm,
        "Particle swarm",
        "Each candidate is pulled towards its own best settings and the swarm's.",
    ),
    "woa": OptimizerEntry(
        Whale,
        "Whale",
        "Candidates circle and spiral towards the best settings; it needs a long search.",
    ),
    "abc": OptimizerEntry(
        BeeColony,
        "Artificial bee colony",
        "Changes one setting at a time and keeps what helps; it needs a long search.",
    ),
    "bso": OptimizerEntry(
        BrainStorm,
        "Brain storm",
        "Groups similar candidates and varies each group's best; it needs a long search.",
    ),
    "sso": OptimizerEntry(
        SocialSpider,
        "Social spider",
        "Candidates move towards better neighbours, and good ones combine their settings.",
    ),
    "hoa": OptimizerEntry(
        Hiking,
        "Hiking",
        "Candidates follow the leader at varying speeds; it is often no better than random.",
    ),
    "ho": OptimizerEntry(
        Hippopotamus,
        "Hippopotamus",
        "Half of the candidates follow the best while half probe afar; it needs a long search.",
    ),
    "po": OptimizerEntry(
        Puma, "Puma", "Switches between exploring and refining, by which has lately helped more."
    ),
}
