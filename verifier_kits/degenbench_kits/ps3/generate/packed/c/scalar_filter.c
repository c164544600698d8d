static void $name(uint8_t *bytes, uint32_t size)
{
    for (uint8_t *p = bytes + $first; p < bytes + (size & -$grain); p += $width) {
        $step
    }
}
