"""The imports that work out of the box: strings, memory, the allocator, locks and printing."""

from collections.abc import Callable
from typing import Any

from degenbench_hw._guest import Guest

Replacement = Callable[..., Any]
"""Gets a `Guest` and the call's arguments, with each pointer as its address."""

UNLISTED = """
void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *first, const void *second, size_t size);
void *memchr(const void *data, int byte, size_t size);
size_t strlen(const char *text);
int strcmp(const char *first, const char *second);
int strncmp(const char *first, const char *second, size_t size);
int strncasecmp(const char *first, const char *second, size_t size);
char *strcpy(char *to, const char *from);
char *strncpy(char *to, const char *from, size_t size);
char *strcat(char *to, const char *from);
char *strncat(char *to, const char *from, size_t size);
char *strchr(const char *text, int byte);
char *strrchr(const char *text, int byte);
int tolower(int byte);
int toupper(int byte);
int sys_lwmutex_create(void *lock, void *attributes);
int sys_lwmutex_destroy(void *lock);
int sys_lwmutex_lock(void *lock, uint64_t timeout);
int sys_lwmutex_trylock(void *lock);
int sys_lwmutex_unlock(void *lock);
void sys_spinlock_initialize(int *lock);
void sys_spinlock_lock(int *lock);
int sys_spinlock_trylock(int *lock);
void sys_spinlock_unlock(int *lock);
int sys_ppu_thread_get_id(uint64_t *id);
"""
"""With one thread, nothing shows whether these were called, and compilers inline many."""
LISTED = """
void *malloc(size_t size);
void *calloc(size_t count, size_t size);
void *realloc(void *old, size_t size);
void *memalign(size_t alignment, size_t size);
void free(void *old);
int printf(const char *format, ...);
int puts(const char *text);
"""
_ALLOCATING = ("malloc", "calloc", "realloc", "memalign", "free")
REENTRANT = {f"_{name}_r": name for name in _ALLOCATING}
"""newlib's own way in, with one more argument in front."""
ALLOCATOR = (*_ALLOCATING, *REENTRANT)


def _copy(guest: Guest, to: int, source: int, size: int) -> int:
    guest.write(to, guest.read(source, size))
    return to


def _memset(guest: Guest, to: int, byte: int, size: int) -> int:
    guest.write(to, bytes([byte & 0xFF]) * len(guest.read(to, size)))
    return to


def _strcpy(guest: Guest, to: int, source: int) -> int:
    guest.write(to, guest.string(source) + b"\0")
    return to


def _strncpy(guest: Guest, to: int, source: int, size: int) -> int:
    guest.write(to, guest.string(source)[:size].ljust(len(guest.read(to, size)), b"\0"))
    return to


def _strncat(guest: Guest, to: int, source: int, size: int | None = None) -> int:
    guest.write(to + len(guest.string(to)), guest.string(source)[:size] + b"\0")
    return to


def _order(first: bytes, second: bytes) -> int:
    return (first > second) - (first < second)


def _found(start: int, index: int) -> int:
    return start + index if index >= 0 else 0


def _realloc(guest: Guest, old: int, size: int) -> int:
    kept = guest.read(old, min(size, guest.size_of(old))) if old else b""
    if new := guest.allocate(size):
        guest.write(new, kept)
        _free(guest, old)
    return new


def _free(guest: Guest, old: int) -> None:
    if old:
        guest.free(old)


REPLACEMENTS: dict[str, Replacement] = {
    "memcpy": _copy,
    "memmove": _copy,
    "memset": _memset,
    "memcmp": lambda g, a, b, size: _order(g.read(a, size), g.read(b, size)),
    "memchr": lambda g, data, byte, size: _found(data, g.peek(data, size).find(byte & 0xFF)),
    "strlen": lambda g, text: len(g.string(text)),
    "strcmp": lambda g, a, b: _order(g.string(a), g.string(b)),
    "strncmp": lambda g, a, b, size: _order(g.string(a)[:size], g.string(b)[:size]),
    "strncasecmp": lambda g, a, b, n: _order(g.string(a)[:n].lower(), g.string(b)[:n].lower()),
    "strcpy": _strcpy,
    "strncpy": _strncpy,
    "strcat": _strncat,
    "strncat": _strncat,
    "strchr": lambda g, text, byte: _found(text, (g.string(text) + b"\0").find(byte & 0xFF)),
    "strrchr": lambda g, text, byte: _found(text, (g.string(text) + b"\0").rfind(byte & 0xFF)),
    "tolower": lambda g, byte: byte + 32 * (ord("A") <= byte <= ord("Z")),
    "toupper": lambda g, byte: byte - 32 * (ord("a") <= byte <= ord("z")),
    "sys_ppu_thread_get_id": lambda g, place: g.write(place, (1).to_bytes(8, "big")),
    "malloc": lambda g, size: g.allocate(size),
    "calloc": lambda g, count, size: g.allocate(count * size, fill=b"\0"),
    "realloc": _realloc,
    "memalign": lambda g, alignment, size: g.allocate(size, alignment),
    "free": _free,
}
"""A function that is declared and has none of these returns 0."""
