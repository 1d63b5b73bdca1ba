"""Frit's counters, read as frit.stats() does but with no need of the wheel."""

import ctypes


def counter(name: str) -> int:
    library = ctypes.CDLL("libfrit.so.0")  # The plugin has loaded it.
    library.frit_counter_name.restype = ctypes.c_char_p
    library.frit_counter_value.restype = ctypes.c_double
    names = [library.frit_counter_name(ctypes.c_size_t(i)).decode() for i in range(library.frit_counter_count())]
    return int(library.frit_counter_value(None, ctypes.c_size_t(names.index(name))))


def declined() -> int:
    return counter("nodes") - counter("nodes_clustered")
