/* One decoder. The game has several, so OWN_ stands for a prefix of its own. */

struct OWN_context {
    $context_members
};

struct OWN_code {
    uint16_t count[32], symbol[288];
};

struct OWN_state {
    const uint8_t *input;
    uint32_t size, at, end, bits, held, low, high, code, previous, matched, distance, is_primed;
    int failure;
    const struct OWN_code *table;
    uint32_t (*symbol)(struct OWN_state *), (*field)(struct OWN_state *, uint32_t, uint32_t);
    uint16_t model[128 + (256 << $context_bits)];
    uint8_t window[$dictionary_bytes + $history_bytes + 1024];
};

static struct OWN_code OWN_codes[2];
static uint16_t OWN_sums[256];
static uint8_t OWN_dictionary[$dictionary_bytes + 1];
static void (*OWN_filters[8])(uint8_t *, uint32_t);

/* An entry has the length of its code above the nine bits of its symbol. */
static void OWN_build_code(struct OWN_code *code, const uint16_t *entries)
{
    uint16_t next[32];
    memset(code->count, 0, sizeof code->count);
    for (uint32_t index = 0; index < 288; index++)
        code->count[entries[index] >> 9]++;
    for (uint32_t length = 0, sum = 0; length < 32; sum += code->count[length++])
        next[length] = sum;
    for (uint32_t index = 0; index < 288; index++)
        code->symbol[next[entries[index] >> 9]++] = entries[index] & 511;
}

static void OWN_build_dictionary(const uint8_t *scrambled, uint32_t at)
{
    for (uint32_t key = ${key}u; at != $dictionary_bytes; at++)
        OWN_dictionary[at] = *scrambled++ ^ (key = key * 1664525 + 1013904223) >> 24;
}

static void OWN_build_sums(void)
{
    for (uint32_t byte = 0; $sum_form < 2 && byte < 256; byte++) {
        uint32_t sum = $sum_form ? byte : byte << 8;
        for (int bit = 0; bit < 8; bit++)
            sum = $sum_form ? sum >> 1 ^ (sum & 1) * $polynomial
                            : sum << 1 ^ (sum >> 15 & 1) * $polynomial;
        OWN_sums[byte] = sum;
    }
}

static uint32_t OWN_checksum(const uint8_t *bytes, uint32_t size)
{
    uint16_t sum = $first_sum;
    while (size--) {
        uint32_t byte = *bytes++, low = ((sum & 255) + byte) % $sum_modulus;
        sum = $sum_form == 0   ? sum << 8 ^ OWN_sums[sum >> 8 ^ byte]
              : $sum_form == 1 ? sum >> 8 ^ OWN_sums[(sum ^ byte) & 255]
                               : ((sum >> 8) + low) % $sum_modulus << 8 | low;
    }
    return sum;
}

static uint32_t OWN_byte(struct OWN_state *state)
{
    if (state->at < state->size)
        return state->input[state->at++];
    state->failure = $TRUNCATED;
    return 0;
}

static uint32_t OWN_bit(struct OWN_state *state)
{
    if (!state->held--)
        state->bits = OWN_byte(state), state->held = 7;
    return state->bits >> ($low_bit_first ? 7 - state->held : state->held) & 1;
}

static uint32_t OWN_plain_field(struct OWN_state *state, uint32_t field, uint32_t width)
{
    uint32_t value = 0, place = 0;
    do
        value = $low_bit_first ? value | OWN_bit(state) << place : value << 1 | OWN_bit(state);
    while (++place < width);
    return value;
}

static uint32_t OWN_huffman_symbol(struct OWN_state *state)
{
    const uint16_t *count = state->table->count;
    for (uint32_t code = 0, index = 0;; code -= *count, index += *count) {
        code = code << 1 | (OWN_bit(state) ^ $codes_inverted);
        if (code < *++count)
            return state->table->symbol[index + code];
    }
}

static void OWN_shift(struct OWN_state *state)
{
    state->code <<= 8;
    if (state->at < state->end)
        state->code |= state->input[state->at++];
    else if (!$padding)
        state->failure = $TRUNCATED;
}

static uint32_t OWN_decide(struct OWN_state *state, uint16_t *chance)
{
    uint32_t is_upper;
    if ($carries) {
        uint32_t bound = (state->high >> $precision) * *chance;
        if ((is_upper = state->code >= bound))
            state->code -= bound, state->high -= bound;
        else
            state->high = bound;
        for (; state->high < 1 << 24; state->high <<= 8)
            OWN_shift(state);
    } else {
        uint32_t middle = state->low + ((state->high - state->low) >> $precision) * *chance;
        if ((is_upper = state->code > middle))
            state->low = middle + 1;
        else
            state->high = middle;
        for (; (state->low ^ state->high) < 1 << 24; state->low <<= 8) {
            state->high = state->high << 8 | 255;
            OWN_shift(state);
        }
    }
    *chance += is_upper ? -(*chance >> $rate) : ((1 << $precision) - *chance) >> $rate;
    return is_upper ^ $lower_bit;
}

static uint32_t OWN_ranged_field(struct OWN_state *state, uint32_t field, uint32_t width)
{
    uint32_t value = 0;
    do
        value = value << 1 | OWN_decide(state, state->model + 32 + 16 * field + --width);
    while (width);
    return value;
}

static uint32_t OWN_ranged_symbol(struct OWN_state *state)
{
    uint32_t is_match = state->matched = OWN_decide(state, state->model + state->matched);
    uint32_t node = 1, leaves = is_match ? 16 : 256;
    uint16_t *tree = state->model + (is_match ? 16 : 128 + (state->previous >> (8 - $context_bits) << 8));
    do
        node = node << 1 | OWN_decide(state, tree + node);
    while (node < leaves);
    return node - leaves + 256 * is_match;
}

static void OWN_start_range(struct OWN_state *state)
{
    state->end = OWN_byte(state);
    if ((state->end += state->at) > state->size)
        state->failure = $TRUNCATED, state->end = state->size;
    if (!state->is_primed++)
        for (uint32_t index = 0; index < sizeof state->model / 2; index++)
            state->model[index] = 1 << ($precision - 1);
    state->low = state->matched = state->code = 0, state->high = -1;
    for (int count = 0; count < 4; count++)
        OWN_shift(state);
    state->symbol = OWN_ranged_symbol, state->field = OWN_ranged_field;
}

static int OWN_expand(struct OWN_state *state, uint32_t at, uint32_t end)
{
    for (state->previous = 0; at < end; state->previous = state->window[at - 1]) {
        uint32_t symbol = state->symbol(state);
        uint8_t length = symbol - 256 + $shortest;
        if (symbol == 271)
            length += state->field(state, 0, $long_bits);
        if (symbol >= 256 && !($repeats && state->field(state, 1, 1)))
            state->distance = 1 + (state->field(state, 2, 1) == $far_value
                                       ? state->field(state, 3, $far_bits)
                                       : state->field(state, 4, $near_bits));
        if (state->failure)
            return state->failure;
        if (symbol < 256) {
            state->window[at++] = symbol;
            continue;
        }
        if (state->distance > at)
            return $BAD_DISTANCE;
        if (!$clipping && length > end - at)
            return $OVERRUN;
        do
            state->window[at] = state->window[at - state->distance];
        while (at++, --length && (!$clipping || at < end));
    }
    return 0;
}

static int OWN_payload(struct OWN_state *state, uint32_t method, uint32_t at, uint32_t size)
{
    state->symbol = OWN_huffman_symbol, state->field = OWN_plain_field, state->held = 0;
    switch (method) {
    case $stored:
        while (size--)
            state->window[at++] = $trimming && state->at == state->size ? 0 : OWN_byte(state);
        return state->failure;
    case $text:
        state->table = OWN_codes;
        break;
    case $residues:
        state->table = OWN_codes + 1;
        break;
    case $ranged:
        OWN_start_range(state);
        int status = OWN_expand(state, at, at + size);
        state->at = state->end;
        return status;
    }
    return OWN_expand(state, at, at + size);
}

static int OWN_read(struct OWN_state *state, struct OWN_context *context, uint8_t *output,
                    uint32_t capacity, uint32_t *done)
{
    static const uint8_t magic[] = {$magic};
    uint8_t chunk[256] __attribute__((aligned(16)));
    uint32_t tag;
    for (uint32_t index = 0; index < sizeof magic; index++)
        if (OWN_byte(state) != magic[index])
            return state->failure ? state->failure : $BAD_MAGIC;
    do {
        uint32_t at = $dictionary_bytes + $history_bytes + *done, size = 256;
        if (!((tag = OWN_byte(state)) >> $full_at & 1)) {
            size = OWN_byte(state);
            size = $size_form == 0 ? size + 1 : $size_form == 1 ? 256 - size : (uint8_t)(size - 1) + 1;
        }
        void (*filter)(uint8_t *, uint32_t) = OWN_filters[tag >> $filter_at & 7];
        if (state->failure)
            return state->failure;
        if (!filter)
            return $BAD_FILTER;
        if (*done + size > 1024)
            return $TOO_LONG;
        if (*done + size > capacity)
            return $FULL;
        if (tag >> $reset_at & 1) {
            state->is_primed = 0;
            if ($reset_forgets)
                state->distance = $first_distance;
        }
        int status = OWN_payload(state, tag >> $method_at & 3, at, size);
        if (status)
            return status;
        filter(memcpy(chunk, state->window + at, size), size);
        memcpy(output + *done, chunk, size);
        if ($window_is_restored)
            memcpy(state->window + at, chunk, size);
        *done += size, context->chunks++;
    } while ((tag >> $last_at & 1) != $last_value);
    uint32_t sum = OWN_checksum(output, *done), differs = 0;
    for (uint32_t index = 0; index < 2 && (!$bare_end || state->at < state->size); index++)
        differs |= OWN_byte(state) ^ (sum >> 8 * (index ^ $sum_is_big) & 255);
    if (state->failure)
        return state->failure;
    if (differs)
        return $BAD_CHECKSUM;
    return state->at < state->size ? $SURPLUS : 0;
}

static int OWN_decode(void *own, const uint8_t *input, uint32_t size, uint8_t *output,
                      uint32_t capacity)
{
    struct OWN_context *context = own;
    struct OWN_state state;
    uint8_t *history = (uint8_t *)own + $history_at;
    uint32_t done = 0;
    state.input = input, state.size = size, state.distance = $first_distance;
    state.at = state.failure = state.is_primed = 0;
    memcpy(state.window + $history_is_first * $history_bytes, OWN_dictionary, $dictionary_bytes);
    memcpy(state.window + !$history_is_first * $dictionary_bytes, history, $history_bytes);
    int status = OWN_read(&state, context, output, capacity, &done);
    if (status)
        context->error = status;
    else
        context->files++;
    if (!status || $failure_keeps) {
        uint32_t fresh = done < $history_bytes ? done : $history_bytes;
        memmove(history, history + fresh, $history_bytes - fresh);
        memcpy(history + $history_bytes - fresh, output + done - fresh, fresh);
        context->bytes += done;
    }
    return status ? status : (int)done;
}

static void OWN_unfiltered(uint8_t *bytes, uint32_t size)
{
}

$parts

static void OWN_build(void)
{
    OWN_build_sums();
    $build
}

static void OWN_enter(void)
{
    $enter
}

static void OWN_leave(void)
{
    $leave
}
