"""The container: an uncompressed zip of header.json and .npy arrays."""

import json
import math
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray

HEADER = "header.json"
# Booleans, integers, floats, text, bytes, dates and durations: nothing that points to an object.
PLAIN_KINDS = "biufUSMm"


def write_archive(path: Path, header: Any, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Members carry no time, so equal models give equal bytes."""
    with zipfile.ZipFile(path, "w") as archive:
        text = json.dumps(header, allow_nan=False, separators=(",", ":"))
        archive.writestr(zipfile.ZipInfo(HEADER), text)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


class Archive:
    """Reads no more bytes than the file has, whatever sizes it claims."""

    def __init__(self, file: IO[bytes]) -> None:
        self._zip = zipfile.ZipFile(file)
        self._unread = {member.filename: member for member in self._zip.infolist()}
        self._bytes_left = file.seek(0, os.SEEK_END)

    def header(self) -> Any:
        """None if the archive has none."""
        if HEADER not in self._unread:
            return None
        return json.loads(self._zip.read(self._take(HEADER)))

    def array(self, name: str) -> NDArray[Any]:
        """A new, writable array in this machine's byte order."""
        member = self._take(name)
        with self._zip.open(member) as stream:
            npy.read_magic(stream)
            shape, _, dtype = npy.read_array_header_1_0(stream)
            if dtype.kind not in PLAIN_KINDS or not dtype.itemsize:
                raise ValueError(f"{name} holds {dtype}, which is not a plain type")
            size = math.prod(shape) * dtype.itemsize
            if size != member.file_size - stream.tell() or max(shape, default=0) > member.file_size:
                raise ValueError(f"{name} claims a shape of {shape}, unlike its length")
            stream.seek(0)
            array = npy.read_array(stream, allow_pickle=False)
        return array.astype(dtype.newbyteorder("="), copy=False)

    def _take(self, name: str) -> zipfile.ZipInfo:
        if (member := self._unread.pop(name, None)) is None:
            raise ValueError(f"{name} is missing, or is used twice")
        if member.compress_type != zipfile.ZIP_STORED or member.flag_bits & 1:
            raise ValueError(f"{name} has been compressed or encrypted. Zip it again with -0")
        self._bytes_left -= max(member.file_size, member.compress_size)
        if self._bytes_left < 0:
            raise ValueError(f"{name} claims more bytes than the file has")
        return member
