"""Real file systems in plain files, each made and filled by its own tools."""

from degenbench_kits.disk.generate.volumes.ext import Ext
from degenbench_kits.disk.generate.volumes.fat import Fat
from degenbench_kits.disk.generate.volumes.ntfs import Ntfs
from degenbench_kits.disk.generate.volumes.volume import Volume
from degenbench_kits.disk.shared.files import FileSystem

VOLUMES: dict[FileSystem, type[Volume]] = {
    "fat16": Fat,
    "fat32": Fat,
    "ext2": Ext,
    "ext4": Ext,
    "ntfs": Ntfs,
}
