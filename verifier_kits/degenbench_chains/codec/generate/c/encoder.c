enum { MOST_RECORDS = @most_records, MOST_PAYLOAD = 63 };

/* It goes on counting beyond its capacity, so one without any measures. */
struct writer {
    uint8_t *file;
    unsigned capacity, size;
    const struct record *records;
    unsigned count;
    int trend; //? trends
    unsigned name_count; //? names
    const char **names; //? names
};

/* The first item of the cheapest way from some record to the end, and the bytes of that way. */
struct item {
    unsigned kind, length, shortest, argument, cost;
};

static struct writer measurer(const struct writer *writer)
{
    struct writer copy = *writer;
    copy.capacity = copy.size = 0;
    return copy;
}

static void write_byte(struct writer *writer, unsigned byte)
{
    if (writer->size < writer->capacity)
        writer->file[writer->size] = byte;
    writer->size++;
}

static void write_fixed(struct writer *writer, uint32_t value, int width)
{
    for (int index = 0; index < width; index++) {
        if ($is_big) {
            write_byte(writer, value >> 8 * (width - 1 - index));
        } else {
            write_byte(writer, value >> 8 * index);
        }
    }
}

//? varints
static void write_varint(struct writer *writer, uint32_t value)
{
    uint8_t groups[5] = {value & 127};
    int count = 1;
    while (value >>= 7) {
        if ($offsets_groups) {
            value--;
        }
        groups[count++] = value & 127;
    }
    for (int index = 0; index < count; index++) {
        unsigned top = index == count - 1 ? $more ^ 128 : $more;
        if ($low_group_first) {
            write_byte(writer, top | groups[index]);
        } else {
            write_byte(writer, top | groups[count - 1 - index]);
        }
    }
}

static int32_t extend(uint32_t value, int width)
{
    return width == 2 ? (int16_t)value : (int32_t)value;
}

//? varints
static void write_zigzag(struct writer *writer, uint32_t value, int width)
{
    if ($negates) {
        value = -value;
    }
    value = extend(value, width);
    write_varint(writer, value << 1 ^ -(value >> 31));
}

static void write_number(struct writer *writer, uint32_t value, int width)
{
    if ($varints) {
        write_varint(writer, value);
    } else {
        write_fixed(writer, value, width);
    }
}

static void write_text(struct writer *writer, const char *text, unsigned room)
{
    unsigned length = 0;
    while (length < room && text[length])
        length++;
    if ($counts_names) {
        write_byte(writer, length);
    } else {
        length += length < room;
    }
    while (length--)
        write_byte(writer, *text++);
}

//? names
/* Where the name is in the sorted table, or where it belongs. */
static unsigned place_of(const struct writer *writer, const char *name)
{
    unsigned index = 0;
    while (index < writer->name_count && memcmp(writer->names[index], name, NAME_BYTES) < 0)
        index++;
    return index;
}

//? names
static void collect_names(struct writer *writer)
{
    const char **names = writer->names;
    for (unsigned at = 0; at < writer->count; at++) {
        const char *name = writer->records[at].name;
        unsigned index = place_of(writer, name);
        if (index < writer->name_count && !memcmp(names[index], name, NAME_BYTES))
            continue;
        memmove(names + index + 1, names + index, (writer->name_count++ - index) * sizeof *names);
        names[index] = name;
    }
}

//? names
static void write_names(struct writer *writer)
{
    const char **names = writer->names;
    write_byte(writer, writer->name_count);
    for (unsigned index = 0; index < writer->name_count; index++) {
        if ($shares_prefixes) {
            unsigned kept = 0;
            if (index) {
                while (names[index][kept] == names[index - 1][kept])
                    kept++;
                write_byte(writer, kept);
            }
            write_text(writer, names[index] + kept, NAME_BYTES - kept);
        } else {
            write_text(writer, names[index], NAME_BYTES);
        }
    }
}

//? bits
static unsigned packed(const struct record *record)
{
    const uint8_t *packing = $packing;
    unsigned group = 0;
    for (int index = @small_count; index--;)
        group = group << members[packing[index]].bits | get(record, packing[index]);
    return group;
}

//? deltas
static void write_difference(struct writer *writer, uint32_t value, int width, uint32_t expected)
{
    if ($varints) {
        write_zigzag(writer, value - expected, width);
    } else {
        int32_t difference = extend(value - expected, width);
        if (difference == (int8_t)difference && (uint8_t)difference != $escape)
            return write_byte(writer, difference);
        write_byte(writer, $escape);
        write_fixed(writer, value, width);
    }
}

static void write_field(struct writer *writer, const struct record *record, int field,
                        const struct record *expected)
{
    if (field == NAME) {
        if ($names) {
            return write_byte(writer, place_of(writer, record->name));
        } else {
            return write_text(writer, record->name, NAME_BYTES);
        }
    }
    if (field == PACKED) //? bits
        return write_fixed(writer, packed(record), @packed_bytes); //? bits
    uint32_t value = get(record, field);
    int width = members[field].width;
    if (members[field].bits) //? loose_bits
        return write_byte(writer, value); //? loose_bits
    if (is_predicted(field)) //? deltas
        return write_difference(writer, value, width, get(expected, field)); //? deltas
    if ($varints) {
        if (members[field].is_signed)
            return write_zigzag(writer, value, width);
    }
    write_number(writer, value, width);
}

//? masks
static int agree(const struct record *first, const struct record *second, int field)
{
    if (field == NAME)
        return !memcmp(first->name, second->name, NAME_BYTES);
    if (field == PACKED) //? bits
        return packed(first) == packed(second); //? bits
    return get(first, field) == get(second, field);
}

static void write_record(struct writer *writer, unsigned at)
{
    const uint8_t *fields = $fields;
    struct record expected = predict(writer->records, at@written_trend);
    unsigned absent = 0; //? masks
    if ($masks) {
        for (int index = 0; index < $field_count; index++)
            absent |= agree(&writer->records[at], &expected, fields[index]) << index;
        write_byte(writer, absent ^ $mask_flip);
    }
    for (int index = 0; index < $field_count; index++) {
        if (absent >> index & 1) //? masks
            continue; //? masks
        write_field(writer, &writer->records[at], fields[index], &expected);
    }
}

//? items
/* Tries a run or a copy at each length up to its own. */
static void offer(const struct writer *writer, struct item *best, struct item item)
{
    struct writer argument = measurer(writer);
    write_number(&argument, item.argument, 1);
    if (item.length > item.shortest + MOST_PAYLOAD)
        item.length = item.shortest + MOST_PAYLOAD;
    for (; item.length >= item.shortest; item.length--) {
        item.cost = 1 + argument.size + best[item.length].cost;
        if (item.cost < best->cost)
            *best = item;
    }
}

//? runs
static void offer_run(const struct writer *writer, struct item *best, unsigned at)
{
    struct record record = writer->records[at - 1];
    uint32_t step = writer->records[at].time - record.time;
    unsigned length = 0;
    if ($varints) {
    } else {
        if (step > 255)
            return;
    }
    for (; at + length < writer->count; length++) {
        record.time += step;
        if (memcmp(&record, &writer->records[at + length], sizeof record))
            break;
    }
    offer(writer, best, (struct item){$run_kind, length, $shortest_run, step});
}

//? copies
/* What must be alike in two records, for one to be a copy of the other. */
static struct record residual(const struct writer *writer, unsigned at)
{
    struct record record = writer->records[at];
    if ($deltas) {
        struct record expected = predict(writer->records, at@written_trend);
        for (int member = 0; member < NAME; member++)
            if (is_predicted(member))
                set(&record, member, get(&record, member) - get(&expected, member));
    }
    return record;
}

//? copies
/* `matches` has the longest copy at each distance: before the call, those of the next record. */
static void offer_copies(const struct writer *writer, struct item *best, unsigned at,
                         const struct record *residuals, unsigned *matches)
{
    unsigned longest = 0;
    for (unsigned distance = 1; distance <= at; distance++) {
        int differs = memcmp(&residuals[at], &residuals[at - distance], sizeof *residuals);
        matches[distance] = differs ? 0 : matches[distance] + 1;
        if (matches[distance] > longest) {
            longest = matches[distance];
            offer(writer, best, (struct item){$copy_kind, longest, $shortest_copy, distance - 1});
        }
    }
}

//? items
/* A shortest path, found from the end. */
static void choose_items(const struct writer *writer, struct item *best)
{
    unsigned sizes[MOST_RECORDS];
    unsigned matches[MOST_RECORDS] = {0}; //? copies
    struct record residuals[MOST_RECORDS]; //? copies
    for (unsigned at = 0; at < writer->count; at++) {
        struct writer literal = measurer(writer);
        write_record(&literal, at);
        sizes[at] = literal.size;
        residuals[at] = residual(writer, at); //? copies
    }
    best[writer->count].cost = 0;
    for (unsigned at = writer->count; at--;) {
        best[at].cost = -1;
        for (unsigned end = at, size = 1; end < writer->count && end - at <= MOST_PAYLOAD;) {
            size += sizes[end++];
            if (size + best[end].cost < best[at].cost)
                best[at] = (struct item){$literal_kind, end - at, 1, 0, size + best[end].cost};
        }
        if ($runs) {
            if (at)
                offer_run(writer, &best[at], at);
        }
        if ($copies) {
            offer_copies(writer, &best[at], at, residuals, matches);
        }
    }
}

//? items
static void write_items(struct writer *writer)
{
    struct item best[MOST_RECORDS + 1];
    choose_items(writer, best);
    for (unsigned at = 0; at < writer->count; at += best[at].length) {
        unsigned payload = best[at].length - best[at].shortest;
        if ($kind_is_high) {
            write_byte(writer, best[at].kind << 6 | payload);
        } else {
            write_byte(writer, payload << 2 | best[at].kind);
        }
        if (best[at].kind != $literal_kind)
            write_number(writer, best[at].argument, 1);
        else
            for (unsigned index = 0; index < best[at].length; index++)
                write_record(writer, at + index);
    }
}

/* Returns the size of the file, also if it does not fit. */
static unsigned write_file(struct writer writer)
{
    for (const char *magic = "@magic"; *magic; magic++)
        write_byte(&writer, *magic);
    write_byte(&writer, $revision);
    write_number(&writer, writer.count, 2);
    if ($trends) {
        write_byte(&writer, writer.trend);
    }
    if ($names) {
        write_names(&writer);
    }
    if ($items) {
        write_items(&writer);
    } else {
        for (unsigned at = 0; at < writer.count; at++)
            write_record(&writer, at);
    }
    if ($checksum) {
        write_fixed(&writer, writer.size > writer.capacity ? 0 : checksum(writer.file, writer.size), 2);
    }
    return writer.size;
}

int encode(unsigned revision, const struct record *records, unsigned count, uint8_t *file,
           unsigned capacity)
{
    struct writer writer = {.file = file, .capacity = capacity, .records = records, .count = count};
    const char *names[MOST_RECORDS]; //? names
    format = &formats[revision - @first_revision];
    if ($names) {
        writer.names = names;
        collect_names(&writer);
    }
    unsigned size = write_file(writer);
    if ($trends) {
        writer.trend = $trend_flag;
        if (write_file(measurer(&writer)) < size)
            size = write_file(writer);
    }
    return size <= capacity ? (int)size : -1;
}
