"""What `degenbench.formats` passes on from the layers below it."""

from degenbench._base.errors import FormatError
from degenbench_native import MboxMessage, TarMember, kernels

__all__ = ["FormatError", "MboxMessage", "TarMember", "kernels"]
