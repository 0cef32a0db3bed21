import pytest
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.media_file_storage import MediaFileStorageError
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage

from pdrisk.ui import downloads


def test_a_replaced_button_still_gives_its_file_for_a_while(monkeypatch):
    files = MediaFileManager(MemoryMediaFileStorage("/media"))
    downloads.keep_replaced_buttons(files)
    replaced, _ = (files.add_deferred(lambda: "text", None, "one place") for _ in range(2))
    files.remove_orphaned_files()
    assert files.execute_deferred(replaced)

    monkeypatch.setattr(downloads, "PATIENCE", 0)
    files.remove_orphaned_files()
    with pytest.raises(MediaFileStorageError):
        files.execute_deferred(replaced)
