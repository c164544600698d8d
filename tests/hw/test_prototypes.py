"""Calls by C prototypes, held against what gcc makes of the same declarations."""

import math

import pytest

from degenbench import UsageError
from degenbench.kit import Stream
from degenbench_hw import Prototype, Reference, Tolerance, load
from support.ppu import build, choose, every_backend

TYPES = """
typedef struct { float x, y, z; } point;
struct small { char a; short b; };
struct node { char tag; double weight; struct node *next; };
struct span { unsigned short count; int *items; const char *name; };
"""
BODIES = {
    "double mix(int a, float b, long c, double d, signed char e)": "return a + b * c - d + e;",
    "vector float axpy(int n, vector float a, float k, vector float b)": (
        "return a * (vector float){k, k, k, k} + b + (vector float){n};"
    ),
    "point cross(point a, point b)": (
        "return (point){a.y*b.z - a.z*b.y, a.z*b.x - a.x*b.z, a.x*b.y - a.y*b.x};"
    ),
    "long many(int a, int b, int c, int d, int e, int f, int g, float h, long i, struct small j)": (
        "return a + b + c + d + e + f + g + h + 100 * i + 1000 * j.a + 10000 * j.b;"
    ),
    "double heavy(const struct node *list)": (
        "double n = 0; for (; list; list = list->next) n += list->tag * list->weight; return n;"
    ),
    "int *doubled(struct span *span)": (
        "for (int n = 0; n < span->count; n++) span->items[n] *= 2;"
        'span->name = "done"; return span->items + 1;'
    ),
    "char *find(char *text, int c)": "for (; *text; text++) if (*text == c) return text; return 0;",
}
SOURCE = TYPES + "".join(f"{head} {{ {body} }}\n" for head, body in BODIES.items())


@every_backend
def test_arguments_and_results_of_every_type(emulator, monkeypatch):
    program = build(SOURCE, "mix", "-maltivec", "-mabi=altivec", "-Wl,--no-gc-sections")
    with load(program, choose(emulator, monkeypatch), seconds=120) as machine:

        def call(name, *values):
            return Prototype(SOURCE, name).call(machine, program.function(name), *values)

        assert call("mix", -1, 0.5, 1 << 20, 0.25, -3).result == 2**19 - 4.25
        assert call("axpy", 7, [1, 2, 3, 4], 0.5, [10, 20, 30, 40]).result == [17.5, 21, 31.5, 42]
        assert call("cross", {"x": 1}, {"y": 2}).result == {"x": 0, "y": 0, "z": 2}
        assert call("many", *[1] * 7, 2, 3, {"a": 4, "b": 5}).result == 54309
        last = {"tag": 3, "weight": 0.5, "next": None}
        assert call("heavy", {"tag": 2, "weight": 4, "next": last}).result == 9.5
        doubled = call("doubled", {"count": 2, "items": [4, -5], "name": "new"})
        assert (doubled.result, doubled.values["span->items"]) == (
            Reference("&span->items[1]"),
            [8, -10],
        )
        assert doubled.values["span"]["name"] == b"done"
        assert [call("find", "abc", c).result for c in b"cx"] == [Reference("&text[2]"), None]


def drawn(text, count=60, **options):
    prototype, stream = Prototype(text, **options), Stream(text.encode())
    return [prototype.values_for(prototype.random_input(stream)) for _ in range(count)]


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("int f(const void *data, size_t size)", lambda data, size: len(data) == size),
        ("int f(const void *, size_t);", lambda arg1, arg2: len(arg1) == arg2),
        ("void f(int n, const float x[2 * n + 1])", lambda n, x: len(x) == 2 * n + 1),
        ("void f(char a[w * h], int w, int h)", lambda a, w, h: len(a) == w * h),
        ("void f(u8 out[.n], const u8 *in, u32 n)", lambda **v: len(v["out"]) == len(v["in"])),
        ("void f(u8 out[*room], u32 *room)", lambda out, room: len(out) == room),
        ("int f(const char *text, int base)", lambda text, base: b"\0" not in text),
        ("void f(char *to, const char *text)", lambda to, text: len(to) > to.index(0) + len(text)),
        ("enum e { A = 3, B }; void f(enum e e, bool b)", lambda e, b: e in (3, 4) and b in (0, 1)),
        (
            "#define N 3\nstruct s { short *a __counted_by(k); u8 k; char b[N]; };"
            "void f(struct s *s)",
            lambda s: len(s["a"]) == s["k"] and len(s["b"]) == 3,
        ),
    ],
)
def test_inputs_are_generated_to_fit(text, holds):
    values = drawn(text)
    assert all(holds(**each) for each in values)
    assert len(set(map(repr, values))) >= 4


def test_any_bytes_give_arguments_that_fit_the_room():
    prototype, stream = (
        Prototype(f"{TYPES} void f(struct span *a, struct node *b, u8 *c)"),
        Stream(b""),
    )
    program = build("void f(void) {}", "f")
    with load(program, room=prototype.room(prototype.longest_random_input)) as machine:
        inputs = [stream.bytes(stream.between(0, 600)) for _ in range(100)]
        outcomes = prototype.outcomes(machine, program.function("f"), inputs)
        assert {each.stop for each in outcomes} == {"returned"}


def test_choices_and_samples_decide_the_values():
    text = "int f(int base, const u8 *data, int size, char **end)"
    values = drawn(text, choices={"base": range(2, 5), "end": [None]})
    assert {(each["base"], each["end"]) for each in values} == {(2, None), (3, None), (4, None)}
    sampled = Prototype(text).values_for(Prototype(text).input_of(b"\0file"))
    assert (sampled["data"], sampled["size"]) == (b"\0file", 5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("int x;", "declares no function"),
        ("int f(FILE *file)", "prototype:1.*declare each type"),
        ("struct s; void f(struct s by_value)", "incomplete"),
        ("struct s { int a : 3; }; void f(struct s *p)", "bit-fields"),
        ("struct __attribute__((packed)) s { int a; }; void f(void)", "packed"),
        ("void f(int a[n])", "names n, which is no integer"),
        ("long double f(void)", "not supported"),
        ("struct s { int a[1 << 30]; }; void f(void)", "an array has over"),
    ],
)
def test_what_cannot_be_laid_out_is_refused(text, cause):
    with pytest.raises(UsageError, match=cause):
        Prototype(text)


@pytest.mark.parametrize(
    ("tolerance", "first", "second", "is_same"),
    [
        (Tolerance(), 0.0, -0.0, False),
        (Tolerance(), math.nan, -math.nan, True),
        (Tolerance(), 1.0, math.nextafter(1, 2), False),
        (Tolerance(ulps=1), 1.0, math.nextafter(1, 2), True),
        (Tolerance(ulps=1), 1.0, math.nextafter(math.nextafter(1, 2), 2), False),
        (Tolerance(absolute=0.1), 0.05, -0.04, True),
        (Tolerance(ulps=9, absolute=9), 1.0, math.nan, False),
    ],
)
def test_floats_are_compared_exactly_or_within_a_tolerance(tolerance, first, second, is_same):
    assert (not list(tolerance.differences("x", [first], [second]))) == is_same
