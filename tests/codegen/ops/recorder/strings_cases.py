"""Host ops on strings: joining, cutting, matching, numbers, encodings and hashes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from cases import INF, NAN, Case, bad, data, f32, i32, i64, limits, strings

TEXTS = strings(["a b  c", "", " x,y ", "naïve,,€", ","])


def joins_and_splits() -> Iterator[Case]:
    attrs: dict[str, Any]
    grid = data(2, 3, 2, dtype=object)
    yield Case("StringJoin", [strings("<"), TEXTS, TEXTS], separator="-")
    yield bad("StringJoin", [TEXTS, TEXTS[:2]])
    for axes in (1, [0, 2], [2, 0], [-1, 0, 1], []):
        yield Case("ReduceJoin", grid, i32(axes), separator="+", keep_dims=axes == 1)
    yield Case("ReduceJoin", grid[:, :0], i32(1))
    yield bad("ReduceJoin", grid, i32([1, 1]))
    yield Case("UnsortedSegmentJoin", grid, i32([[2, 0, 2], [2, 0, 3]]), i32(4), separator="+")
    yield bad("UnsortedSegmentJoin", grid, i32([0, 2]), i32(2))
    for separator in ("", " ", ", ", ","):
        for skip_empty in (True, False):
            yield Case("StringSplit", TEXTS, strings(separator), skip_empty=skip_empty)
        for maxsplit in (-1, 0, 1):
            yield Case("StringSplitV2", TEXTS, strings(separator), maxsplit=maxsplit)
    yield Case("StringSplitV2", TEXTS[:0], strings(""))
    yield bad("StringSplit", strings("a"), strings(" "))
    for widths, pad_width, preserve in (([1, 2], 0, False), ([3], -1, False), ([3], 1, False), ([5], 1, True)):
        attrs = {"ngram_widths": widths, "pad_width": pad_width, "preserve_short_sequences": preserve}
        for tokens, splits in ((data(5, dtype=object), [0, 4, 4, 5]), (TEXTS[:0], [0, 0])):
            yield Case("StringNGrams", tokens, i64(splits), separator="|", left_pad="<", right_pad=">", **attrs)


def edits() -> Iterator[Case]:
    words = strings([["naïve", "€uro"], ["abc", "wxyz"]])
    for unit in ("BYTE", "UTF8_CHAR"):
        yield Case("StringLength", TEXTS, unit=unit)
        for position, length in ((1, 2), (-3, 9), (3, 1), (0, -1), ([0, -2], [3, 1]), ([[1], [2]], [[1], [0]])):
            yield Case("Substr", words, i32(position), i32(length), unit=unit)
        yield bad("Substr", words, i64(4), i64(1), unit=unit)
    for op in ("StringLower", "StringUpper", "StringStrip"):
        yield Case(op, strings([" MiXed É\t", ""]))
    for op in ("StringLower", "StringUpper"):
        yield Case(op, strings(["MiXed Éé Ωω Жж ß İ", "ΟΔΟΣ"]), encoding="utf-8")
    yield Case("RegexFullMatch", TEXTS, strings(".*,.*"))
    yield Case("StaticRegexFullMatch", TEXTS, pattern="[a-c ]*")
    yield bad("RegexFullMatch", TEXTS, strings("("))
    yield Case("RegexReplace", TEXTS, strings("([a-z])"), strings(r"<\1>"), replace_global=False)
    yield Case("StaticRegexReplace", TEXTS, pattern=r"\p{L}+|\s", rewrite="_")


def numbers() -> Iterator[Case]:
    attrs: dict[str, Any]
    reals = f32([0.1, -2.5e10, 1234567.9, NAN, -INF, -0.0])
    for attrs in ({}, {"precision": 2, "width": 8, "fill": "0"}, {"scientific": True}, {"shortest": True}):
        yield Case("AsString", reals, **attrs)
    for dtype in (np.int8, np.int64, np.uint32):
        yield Case("AsString", limits(dtype), width=4)
    yield Case("AsString", np.array([True, False]))
    yield Case("AsString", TEXTS, width=3)
    yield bad("AsString", i32(1), precision=2)
    yield Case("StringToNumber", strings(["1.5", " -2e3 ", "inf", "+7", "0x10", "1e99", ".5"]))
    yield Case("StringToNumber", strings(["0.1"]), out_type=np.float64)
    yield Case("StringToNumber", strings(["-2147483648", " 7 "]), out_type=np.int32)
    for text in ("2147483648", "1.0", "", "7x"):
        yield bad("StringToNumber", strings(text), out_type=np.int32)
    yield Case("StringFormat", [reals, strings("a"), TEXTS, np.array([True])], template="%s, %s %s %s!")
    yield Case("StringFormat", [data(3, 2, 5, dtype=np.int32), np.array(1 / 3)], template="%s%s", summarize=1)
    yield Case("StringFormat", [data(7), data(0, 2)], template="{}{}", placeholder="{}", summarize=-1)


def encodings() -> Iterator[Case]:
    raw = strings([b"\x01\x02\x03\x04\x00\x00\x80\x3f", b"abcdefgh"])
    for dtype in (np.uint8, np.int16, np.float32):
        for little_endian in (True, False):
            yield Case("DecodeRaw", raw, out_type=dtype, little_endian=little_endian)
    yield Case("DecodeRaw", raw[:0], out_type=np.int32)
    yield bad("DecodeRaw", TEXTS, out_type=np.uint8)
    yield bad("DecodeRaw", strings("abc"), out_type=np.int16)
    yield Case("DecodePaddedRaw", TEXTS, i32(4), out_type=np.int16)
    for pad in (True, False):
        yield Case("EncodeBase64", strings([b"\xfb\xff", b"a", b""]), pad=pad)
    yield Case("DecodeBase64", strings(["-_8", "YQ==", ""]))
    yield bad("DecodeBase64", strings("+/8"))
    broken = strings(["a€😀\t".encode(), b"", b"\xe2\x82x\xc0\x80\xed\xa0\x80\xf0\x9f"])
    for errors in ("replace", "ignore"):
        yield Case("UnicodeDecodeWithOffsets", broken, input_encoding="UTF-8", errors=errors)
        codes = i32([97, 0x20AC, 0x1F600, 0xD800, 0x110000])
        yield Case("UnicodeEncode", codes, i64([0, 3, 3, 5]), output_encoding="UTF-8", errors=errors)
    yield Case("UnicodeDecode", broken, input_encoding="UTF-8", replace_control_characters=True, replacement_char=63)
    yield bad("UnicodeDecode", broken, input_encoding="UTF-8", errors="strict")


def hashes() -> Iterator[Case]:
    attrs: dict[str, Any]
    texts = strings(["", "é", "seven77", "eight888", "x" * 17, "y" * 70])
    for op in ("StringToHashBucket", "StringToHashBucketFast"):
        yield Case(op, texts, num_buckets=2**40 + 1)
    yield Case("StringToHashBucketStrong", texts, num_buckets=2**40 + 1, key=[3, -5])
    sparse = [i64([[0, 0], [0, 1], [2, 0]])], [strings(["a", "b", "c"])], [i64([3, 2])]
    for hashed, buckets, dtype in ((True, 0, np.int64), (True, 100, np.int64), (False, 0, object)):
        attrs = {"hashed_output": hashed, "num_buckets": buckets, "out_type": dtype, "internal_type": dtype}
        yield Case("SparseCross", *sparse, [data(3, 2, dtype=dtype)], hash_key=956888297470, **attrs)


def cases() -> Iterator[Case]:
    for family in (joins_and_splits, edits, numbers, encodings, hashes):
        yield from family()
