static void $name(uint8_t *bytes, uint32_t size)
{
    for (uint8_t *p = bytes; p < bytes + size; p++)
        *p = $palette[*p];
}
