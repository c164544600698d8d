from collections import Counter

from degenbench.kit import Stream


def test_forks_do_not_depend_on_earlier_draws():
    used = Stream(b"secret")
    used.bytes(9)
    assert used.fork("a").bytes(9) == Stream(b"secret").fork("a").bytes(9)
    assert used.fork("a").bytes(9) != used.fork("b").bytes(9)


def test_shuffles_are_even():
    stream = Stream(b"secret")
    counts = Counter("".join(stream.shuffled("abc")) for _ in range(3000))
    assert len(counts) == 6
    assert all(420 < count < 580 for count in counts.values())
