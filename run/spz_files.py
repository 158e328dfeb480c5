"""Writes StreamPress files of counts or of raw floats, for tests and studies."""

import struct
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import scipy.sparse as sp

SLOTS, LEAST_STATE = 1 << 14, 1 << 23


def sized(body: bytes) -> bytes:
    return struct.pack("<I", len(body)) + body


def varints(values: Iterable[int]) -> bytes:
    out = bytearray()
    for value in map(int, values):
        while value >= 128:
            out.append(value & 127 | 128)
            value >>= 7
        out.append(value)
    return bytes(out)


def integer_block(values: np.ndarray) -> bytes:
    symbols = np.minimum(values, 255).astype(int)
    seen = np.bincount(symbols)
    frequencies = (seen > 0) + seen * (SLOTS - 256) // len(symbols)
    frequencies[seen.argmax()] += SLOTS - frequencies.sum()
    table = list(
        zip(frequencies.tolist(), (frequencies.cumsum() - frequencies).tolist(), strict=True)
    )
    state, backwards = LEAST_STATE, bytearray()
    for symbol in symbols[::-1].tolist():
        frequency, base = table[symbol]
        while state >= LEAST_STATE // SLOTS * 256 * frequency:
            backwards.append(state & 255)
            state >>= 8
        state = state // frequency * SLOTS + state % frequency + base
    return (
        struct.pack("<H", len(frequencies))
        + frequencies.astype("<u2").tobytes()
        + sized(struct.pack(">I", state) + backwards[::-1])
        + sized(varints(values[values >= 255]))
    )


def sealed(body: bytes, metadata_length: int, chunks: int) -> bytes:
    return body + struct.pack("<III4s", metadata_length, zlib.crc32(body), chunks, b"SPEN")


def header(version: int, rows: int, columns: int, entries: int, chunks: int) -> bytearray:
    fields = struct.pack("<4sH2xIIQ4xI", b"SPRZ", version, rows, columns, entries, chunks)
    return bytearray(fields.ljust(128, b"\0"))


def write_sparse(
    path: Path | str,
    counts: object,
    width: int = 16,
    names: Sequence[Sequence[bytes]] = (),
    copies: int = 1,
) -> Path:
    """Chunks of `width` columns. The file holds so many copies of the matrix, side by side."""
    matrix = sp.csc_matrix(counts)
    matrix.sort_indices()
    chunks = []
    for first in range(0, matrix.shape[1], width):
        part = matrix[:, first : first + width]
        gaps = np.diff(part.indices, prepend=-1) - 1
        firsts = part.indptr[:-1][np.diff(part.indptr) > 0]
        gaps[firsts] = part.indices[firsts]
        pattern = sized(varints(np.diff(part.indptr))) + integer_block(gaps) if part.nnz else b""
        chunks.append(
            (part.shape[1], part.nnz, pattern, integer_block(part.data) if part.nnz else b"")
        )
    index, data, column = bytearray(), bytearray(), 0
    for columns, entries, pattern, values in chunks * copies:
        places = len(data), len(data) + len(pattern), len(pattern), len(values)
        index += struct.pack("<7I20x", column, columns, entries, *places)
        data += pattern + values
        column += columns
    metadata = struct.pack("<I", len(names)) + b"".join(
        bytes([key]) + sized(b"".join(name + b"\0" for name in side))
        for key, side in enumerate(names)
    )
    head = header(2, matrix.shape[0], column, matrix.nnz * copies, len(chunks) * copies)
    start = len(head) + len(index)
    struct.pack_into("<B7xQ8xQ8xQ", head, 40, 2, len(head), start, start + len(data))
    Path(path).write_bytes(
        sealed(bytes(head + index + data + metadata), len(metadata), len(chunks) * copies)
    )
    return Path(path)


def write_dense(path: Path | str, matrix: np.ndarray, width: int = 16) -> Path:
    rows, columns = matrix.shape
    firsts = range(0, columns, width)
    sizes = [min(width, columns - first) for first in firsts]
    index = b"".join(
        struct.pack("<IIQQ", first, size, 4 * rows * first, 4 * rows * size)
        for first, size in zip(firsts, sizes, strict=True)
    )
    head = header(3, rows, columns, matrix.size, len(firsts))
    struct.pack_into("<B3xQQ", head, 36, 3, len(head), len(head) + len(index))
    body = bytes(head) + index + matrix.astype("<f4").tobytes("F")
    Path(path).write_bytes(sealed(body, 0, len(firsts)))
    return Path(path)
