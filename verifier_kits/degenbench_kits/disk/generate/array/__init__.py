"""A volume on RAID 5, with a past that leaves older copies of some sectors behind.

Start at `members`. `lvm` puts the volume on the array, and `survival` works out from the record
which sectors the images still determine.
"""
