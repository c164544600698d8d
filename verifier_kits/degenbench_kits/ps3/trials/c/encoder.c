/* A decoder, and the generator's packer as the encoder. */

$decoder

$packer

int encode(const uint8_t *context, const uint8_t *asset, uint32_t size, uint8_t *file, uint32_t room)
{
    $before
    return pack(context, asset, size, file, $without, 0, 0, 0);
}
