"""Real file systems in plain files, each made and filled by its own tools."""

from degenbench_kits.disk.files import FileSystem
from degenbench_kits.disk.volumes.ext import Ext
from degenbench_kits.disk.volumes.fat import Fat
from degenbench_kits.disk.volumes.ntfs import Ntfs
from degenbench_kits.disk.volumes.volume import Volume

VOLUMES: dict[FileSystem, type[Volume]] = {
    "fat16": Fat,
    "fat32": Fat,
    "ext2": Ext,
    "ext4": Ext,
    "ntfs": Ntfs,
}
