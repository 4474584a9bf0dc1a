/* Where the residues of a panel lie in the workspace. */
#pragma once

enum { PIECE = 16 }; /* adjacent residues of a line that are stored at once */

/* `matrix` counts the moduli of each batch in turn. */
INLINE uint8_t *slab_at(const Panel &panel, int factor, int matrix, int lines, int positions) {
    int64_t slab = ((int64_t)matrix * panel.slabs[factor] + lines) * panel.chunk_slabs + positions;
    return panel.residues[factor] + slab * SLAB_BYTES;
}

/* A slab is stored as Hopper's tensor cores read it, in what CUDA calls the 128-byte swizzle. */
INLINE int piece_offset(int slot, int piece) { return slot * SLAB + (piece ^ slot % 8) * PIECE; }

/* A row's slot in its slab is its number. Columns are shuffled, so that every kernel's stores fall
 * side by side:
 * - Of 64 slots, a thread of the multiplication gets two in every eight. It stores those 16 sums as
 *   adjacent bytes.
 * - A thread that rebuilds reads four adjacent bytes, which are columns 32 apart. */
INLINE int column_slot(int column) {
    int byte = column % 32 * 4 + column / 32;
    return byte / 64 * 64 + byte % 16 / 2 * 8 + byte % 64 / 16 * 2 + byte % 2;
}

INLINE uint8_t *sums_at(const Panel &panel, int matrix, int row) {
    return panel.sums + ((int64_t)matrix * panel.slabs[0] * SLAB + row) * panel.slabs[1] * SLAB;
}

/* The low bytes of four numbers. */
INLINE uint32_t pack_bytes(const uint32_t *numbers) {
    return __byte_perm(__byte_perm(numbers[0], numbers[1], 0x40),
                       __byte_perm(numbers[2], numbers[3], 0x40), 0x5410);
}

INLINE uint4 pack_piece(const uint32_t (&numbers)[PIECE]) {
    return {pack_bytes(numbers), pack_bytes(numbers + 4), pack_bytes(numbers + 8),
            pack_bytes(numbers + 12)};
}
