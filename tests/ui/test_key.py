from pdrisk.ui.key import dashboard_key


def test_each_home_gets_its_own_key_and_keeps_it(tmp_path, monkeypatch):
    monkeypatch.delenv("PDRISK_KEY", raising=False)
    key = dashboard_key(tmp_path / "key")
    assert len(key) >= 32
    assert dashboard_key(tmp_path / "key") == key != dashboard_key(tmp_path / "other")

    monkeypatch.setenv("PDRISK_KEY", "chosen")
    assert dashboard_key(tmp_path / "key") == "chosen"
    assert (tmp_path / "key").read_text() == key


def test_a_blank_key_is_never_used(tmp_path, monkeypatch):
    monkeypatch.setenv("PDRISK_KEY", "")
    (tmp_path / "key").write_text("\n")
    assert dashboard_key(tmp_path / "key") == (tmp_path / "key").read_text().strip() != ""
