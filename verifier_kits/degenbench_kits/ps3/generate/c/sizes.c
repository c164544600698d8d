/* Tells how large the structs of a designer's routine are on the PPU. */

$original

int game_sizes(void)
{
    return sizeof(struct context) < 1 << 15 && sizeof(struct record) < 1 << 15
               ? sizeof(struct context) << 16 | sizeof(struct record)
               : 0x7fff7fff;
}
