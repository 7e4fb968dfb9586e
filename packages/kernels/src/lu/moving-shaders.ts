// The shaders that only move entries.

/** A workgroup transposes a square of this side. */
export const SQUARE = 32;
const SQUARE_ROWS = 8;

/** The square passes through workgroup memory, so that both the reads and the writes go along rows. */
export const TRANSPOSE_SHADER = `
  var<workgroup> square: array<array<source_type, ${SQUARE + 1}>, ${SQUARE}>;

  @compute @workgroup_size(${SQUARE}, ${SQUARE_ROWS})
  fn main(@builtin(local_invocation_id) thread: vec3u, @builtin(workgroup_id) group: vec3u) {
    let corner = group.xy * ${SQUARE}u;
    for (var offset = 0u; offset < ${SQUARE}u; offset += ${SQUARE_ROWS}u) {
      let at = min(corner + thread.xy + vec2u(0, offset), vec2u(params.columns, params.rows) - 1u);
      square[thread.y + offset][thread.x] = source[params.sourceStart + at.y * shapes.source.y + at.x];
    }
    workgroupBarrier();
    for (var offset = 0u; offset < ${SQUARE}u; offset += ${SQUARE_ROWS}u) {
      let at = corner + thread.yx + vec2u(offset, 0);
      if (at.x < params.columns && at.y < params.rows) {
        into[params.intoStart + at.x * shapes.into.y + at.y] = square[thread.x][thread.y + offset];
      }
    }
  }`;

/**
 * Interchanges depend on each other, so a round of up to `round` is composed into one permutation, whose rows can all be
 * read before any is written. The shader first puts the round's pivots in `partners`. Each interchange touches two rows,
 * so `slot` goes up to twice `round`.
 */
export const composing = (round: number): string => `
  var<workgroup> partners: array<u32, ${round}>;

  // Follows a row back through the round. Gives what ends up in it, and the row. They are equal if there is nothing to do.
  fn moveOf(slot: u32, top: u32, count: u32) -> vec2u {
    let own = slot % ${round}u;
    let isPartner = slot >= ${round}u;
    let destination = select(top + own, partners[own], isPartner);
    // A row that several interchanges touch is moved for only one slot.
    var isIdle = own >= count || (isPartner && destination - top < count);
    var row = destination;
    for (var i = count - 1u; i < count; i--) {
      let partner = partners[i];
      isIdle = isIdle || (isPartner && i > own && partner == destination);
      row = select(select(row, top + i, row == partner), partner, row == top + i);
    }
    return vec2u(select(row, destination, isIdle), destination);
  }`;

/** How many columns a workgroup interchanges. */
export const SWAPPED_COLUMNS = 16;
const THREADS = 256;
const ROUND = THREADS / 2;
const ROWS_AT_ONCE = THREADS / SWAPPED_COLUMNS;

export const SWAP_SHADER = `
  ${composing(ROUND)}
  var<workgroup> moves: array<vec2u, ${THREADS}>;

  @compute @workgroup_size(${THREADS})
  fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3u) {
    let column = group.x * ${SWAPPED_COLUMNS}u + thread % ${SWAPPED_COLUMNS}u;
    for (var done = 0u; done < params.count; done += ${ROUND}u) {
      let count = min(${ROUND}u, params.count - done);
      if (thread < count) { partners[thread] = u32(pivots[params.firstPivot + done + thread]); }
      workgroupBarrier();
      moves[thread] = moveOf(thread, params.firstRow + done, count);
      workgroupBarrier();
      var values: array<x_type, ${SWAPPED_COLUMNS}>;
      for (var i = 0u; i < ${SWAPPED_COLUMNS}u; i++) {
        let rows = moves[i * ${ROWS_AT_ONCE}u + thread / ${SWAPPED_COLUMNS}u];
        if (rows.x != rows.y && column < shapes.x.y) { values[i] = x[rows.x * shapes.x.y + column]; }
      }
      storageBarrier();
      for (var i = 0u; i < ${SWAPPED_COLUMNS}u; i++) {
        let rows = moves[i * ${ROWS_AT_ONCE}u + thread / ${SWAPPED_COLUMNS}u];
        if (rows.x != rows.y && column < shapes.x.y) { x[rows.y * shapes.x.y + column] = values[i]; }
      }
      storageBarrier();
    }
  }`;
