"""Reading any archive, on libarchive, with what that overlooks checked."""
