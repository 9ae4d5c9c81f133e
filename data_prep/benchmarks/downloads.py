"""Public files: from MET_DATA_DIR when it is set, else downloaded once. Checked either way."""

import os
import tarfile
from dataclasses import dataclass
from pathlib import Path

from data_prep import storage
from data_prep.errors import InputError


@dataclass(frozen=True)
class PublicFile:
    name: str  # Its path under MET_DATA_DIR.
    sha256: str
    url: str
    # Set when the address is an archive's: the archive's sha256 and the member to take.
    archive: tuple[str, str] | None = None

    @property
    def origin(self) -> str:
        return f"{self.archive[1]} from {self.url}" if self.archive else self.url

    def fetch(self) -> Path:
        if local := os.environ.get("MET_DATA_DIR"):
            path = Path(local) / self.name
            if not path.is_file():
                raise InputError(f"{path} is missing; save {self.origin} there")
        else:
            path = self._download()
        if storage.hash_file(path) != self.sha256:
            raise InputError(f"{path} is not the published file (sha256); it is {self.origin}")
        return path

    def _download(self) -> Path:
        import pooch

        pooch.get_logger().setLevel("WARNING")
        path = storage.cache_folder() / self.name
        target = path.with_name(self.url.rpartition("/")[2]) if self.archive else path
        sha256 = self.archive[0] if self.archive else self.sha256
        advice = f"save {self.origin} as DIR/{self.name} and set MET_DATA_DIR=DIR"
        try:
            pooch.retrieve(self.url, f"sha256:{sha256}", target.name, path.parent, progressbar=True)
        except ValueError as error:
            raise InputError(f"the download is corrupt (sha256); try again, or {advice}") from error
        except OSError as error:
            cause = error.strerror or type(error).__name__
            raise InputError(f"the download failed ({cause}); try again, or {advice}") from error
        if self.archive:
            with tarfile.open(target) as archive:
                member = archive.extractfile(self.archive[1])
                assert member is not None  # The archive's hash was checked.
                storage.write_whole(path, member.read())
        return path
