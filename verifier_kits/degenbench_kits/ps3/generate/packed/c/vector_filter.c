static void $name(uint8_t *bytes, uint32_t size)
{
    typedef __vector unsigned char row;
    typedef __vector unsigned short words;
    row zero = {0}, carry = zero;
    for (row *p = (row *)bytes + $first; p < (row *)bytes + size / 16; p++) {
        $step
    }
}
