"""Whether a video file is shorter than its own header says.

OpenCV ends a cut file without a word, and frame counts cannot tell: whole files with edit lists,
long audio or a variable rate also declare more frames than they hold. Byte counts can.
"""

from pathlib import Path
from typing import BinaryIO


def is_cut_short(path: Path) -> bool:
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(256)
        if head[:4] == b"RIFF":
            declared = int.from_bytes(head[4:8], "little")
            return declared != 0xFFFFFFFF and declared > size
        if head[4:8] == b"ftyp":
            return _mp4_length(file, size) > size
        return head[:4] == b"\x1a\x45\xdf\xa3" and _matroska_length(head) > size


def _mp4_length(file: BinaryIO, size: int) -> int:
    end = 0
    while end + 16 <= size:
        file.seek(end)
        box = file.read(16)
        length = int.from_bytes(box[:4])
        if length == 1:
            length = int.from_bytes(box[8:])
        if length < 8 or not box[4:8].isalnum():  # open-ended, or a vendor's trailer
            break
        end += length
    return end


def _matroska_length(head: bytes) -> int:
    _, _, segment = head.partition(b"\x18\x53\x80\x67")
    if not segment:
        return 0
    width = 9 - segment[0].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(segment[:width]) & unknown
    return 0 if length == unknown else length
