from pathlib import PurePosixPath

import pytest
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime.forward_msg_queue import ForwardMsgQueue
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


def test_a_file_outlasts_the_drawings_that_end_before_it_is_fetched(monkeypatch):
    files = MediaFileManager(MemoryMediaFileStorage("/media"))
    downloads.keep_made_files(files)
    address = files.execute_deferred(files.add_deferred(lambda: "text", None, "one place"))

    def after_three_drawings():
        for _ in range(3):
            files.remove_orphaned_files()
        return files.read_file(PurePosixPath(address).stem)

    assert after_three_drawings().content == b"text"
    monkeypatch.setattr(downloads, "PATIENCE", 0)
    assert after_three_drawings() is None


def test_a_made_files_address_outlasts_the_start_of_a_drawing():
    downloads.keep_unsent_answers()
    queue, answer, drawn = ForwardMsgQueue(), ForwardMsg(), ForwardMsg()
    answer.backend_operation_response.deferred_file.url = "/media/measures.csv"
    drawn.delta.new_element.markdown.body = "The last drawing's"
    queue.enqueue(answer)
    queue.enqueue(drawn)
    queue.clear(retain_lifecycle_msgs=True)
    assert queue.flush() == [answer]
