import pytest

from degenbench_reference.disk import recover
from support.disks import FatImage


class Recovered:
    def __init__(self, image, out, **options):
        before = image.read_bytes()
        self.recovery = recover(image, out, force=True, **options)
        assert image.read_bytes() == before
        self.files = {file.path: file for file in self.recovery.files}
        self.notes = " ".join(note for volume in self.recovery.volumes for note in volume.notes)
        self.folder = out / "recovered"

    def data(self, path):
        return (self.folder / path).read_bytes()

    def lost(self, path):
        return [(loss.start, loss.end, loss.cause) for loss in self.files[path].lost]

    def guessed(self, path):
        return [(stretch.start, stretch.end) for stretch in self.files[path].guessed]


@pytest.fixture
def recovered(tmp_path):
    return lambda image, **options: Recovered(image, tmp_path / "out", **options)


@pytest.fixture
def fat(tmp_path):
    return FatImage(tmp_path / "fat.img")
