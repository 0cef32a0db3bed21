"""The dashboard with a worker that does nothing, so that a test decides how a run goes."""

from pathlib import Path

from streamlit.testing.v1 import AppTest

from pdrisk.api import runs
from pdrisk.jobs.launcher import Launcher

APP = Path(__file__).resolve().parents[2] / "app.py"


class IdleLauncher(Launcher):
    """Queues and locks jobs as the real one does."""

    @staticmethod
    def _start_worker():
        return None

    def _dispatch(self, folder, lock):
        pass

    @classmethod
    def install(cls, monkeypatch):
        launcher = cls()
        monkeypatch.setattr(runs, "_launcher", lambda: launcher)
        return launcher

    def let_go(self):
        """Of the oldest job, as when the worker answers or dies."""
        self._queue.popleft().release()


def opened(page="app.py"):
    """As after a reload."""
    app = AppTest.from_file(APP, default_timeout=60).switch_page(page).run()
    assert not app.exception
    return app


def text_of(app):
    assert not app.exception
    shown = [*app.main.markdown, *app.main.caption, *app.main.subheader, *app.main.error]
    return "\n".join([one.value for one in shown] + [one.proto.text for one in app.get("progress")])
