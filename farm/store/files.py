"""Whole files under a store's root, in a local folder or on S3. A reader never sees half of one."""

import contextlib
import functools
import os
import re
import time
import uuid
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import pyarrow
import pyarrow.fs

from farm.errors import StorageError
from gpcore.errors import InputError

TEMPORARY_FOLDER = "tmp"
Location = str | PathLike[str]
# A write takes moments, so a temporary file of this age was left by a process that was killed.
_ABANDONED_SECONDS = 600
#: Files this large leave the system's cache once stored. The next then reuses their pages, where a
#: grid would otherwise fill gigabytes of fresh ones.
_UNCACHED_BYTES = 4 << 20


def temporary_path() -> str:
    """Unique, since two attempts at one run can overlap."""
    return f"{TEMPORARY_FOLDER}/gpfarm-{uuid.uuid4().hex}"


class Files:
    """Paths are relative to the root, with forward slashes."""

    def __init__(self, location: Location) -> None:
        text = os.fspath(location)
        if not text:
            raise InputError("the store's location is empty")
        if re.match(r"s3:/[^/]", text):
            raise InputError(f"{text} has lost a slash; give s3://… as text, not as a Path")
        self.is_local = "://" not in text
        if self.is_local:
            self.location = self.root = Path(text).expanduser().absolute().as_posix()
            self.filesystem = pyarrow.fs.LocalFileSystem()
        elif text.startswith("s3://"):
            self.location = text.rstrip("/")
            with self._naming_failures("reach", ""):
                self.filesystem, self.root = _from_uri(text)
        else:
            raise InputError(f"a store is a folder or an s3:// URI, not {text}")

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Files, (self.location,)

    @contextlib.contextmanager
    def _naming_failures(self, action: str, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else str(error)
            raise StorageError(f"cannot {action} {self.location}/{path}: {cause}") from error

    def read(self, path: str) -> bytes | None:
        """The file's bytes, or None if there is no such file."""
        with (
            self._naming_failures("read", path),
            contextlib.suppress(FileNotFoundError, NotADirectoryError),
            self.filesystem.open_input_file(f"{self.root}/{path}") as file,
        ):
            return file.read()
        return None

    def write(self, path: str, data: bytes | memoryview) -> None:
        """Publish the whole file at once, replacing any of that name."""
        with self._naming_failures("write", path):
            if self.is_local:
                self._write_locally(f"{self.root}/{path}", data)
            else:
                with self.filesystem.open_output_stream(
                    f"{self.root}/{path}", compression=None
                ) as file:
                    file.write(data)

    def _write_locally(self, target: str, data: bytes | memoryview) -> None:
        temporary = f"{self.root}/{temporary_path()}"
        for folder in map(os.path.dirname, (temporary, target)):
            if not os.path.isdir(folder):
                os.makedirs(folder, exist_ok=True)
        try:
            with open(temporary, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
                if len(data) >= _UNCACHED_BYTES and hasattr(os, "posix_fadvise"):
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            os.replace(temporary, target)
        except BaseException:
            Path(temporary).unlink(missing_ok=True)
            raise

    def delete(self, path: str) -> None:
        """Remove the file if it is there."""
        with self._naming_failures("delete", path), contextlib.suppress(FileNotFoundError):
            self.filesystem.delete_file(f"{self.root}/{path}")

    def sweep(self) -> None:
        """Remove the temporary files that killed processes have left."""
        for entry in self.listing(TEMPORARY_FOLDER, recursive=False):
            ours = entry.is_file and re.fullmatch(r"gpfarm-[0-9a-f]{32}", entry.base_name)
            if ours and time.time() - entry.mtime_ns / 1e9 > _ABANDONED_SECONDS:
                self.delete(f"{TEMPORARY_FOLDER}/{entry.base_name}")

    def listing(self, folder: str, recursive: bool = True) -> list[pyarrow.fs.FileInfo]:
        """The files and folders under a folder; none if it does not exist."""
        base = f"{self.root}/{folder}".rstrip("/")
        with self._naming_failures("list", folder):
            selector = pyarrow.fs.FileSelector(base, allow_not_found=True, recursive=recursive)
            # Arrow raises if another process makes the folder just after it has missed it.
            with contextlib.suppress(FileNotFoundError):
                return self.filesystem.get_file_info(selector)
            return self.filesystem.get_file_info(selector)

    def sizes(self, folder: str) -> dict[str, int]:
        """The size of every file under a folder, by path."""
        start = len(self.root) + 1
        return {entry.path[start:]: entry.size for entry in self.listing(folder) if entry.is_file}

    def exists(self, path: str) -> bool:
        with self._naming_failures("read", path):
            return (
                self.filesystem.get_file_info(f"{self.root}/{path}").type
                != pyarrow.fs.FileType.NotFound
            )


@functools.cache
def _from_uri(uri: str) -> tuple[pyarrow.fs.FileSystem, str]:
    """The path is taken literally, as the AWS tools take it."""
    place, mark, options = uri.removeprefix("s3://").partition("?")
    bucket = place.partition("/")[0]
    if "@" in bucket or ":" in bucket:
        # The location is printed, and goes into job scripts.
        raise InputError(
            "an s3:// URI takes only a bucket and a path; give keys in AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, and a server in AWS_ENDPOINT_URL"
        )
    if not re.fullmatch(r"[\w.-]+(/[^/]+)*/*", place):
        raise InputError("an s3:// URI is written s3://BUCKET/FOLDER, with no empty part")
    try:
        return pyarrow.fs.FileSystem.from_uri(f"s3://{bucket}{mark}{options}")[0], place.rstrip("/")
    except pyarrow.ArrowInvalid as error:
        raise InputError(f"{uri} is not a valid s3:// URI: {error}") from None
