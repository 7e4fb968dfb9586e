// The shaders that factor and substitute see a triangle as BLOCK-square blocks, and a block as patches of 4×4: one for
// each thread. A patch is a mat4x4f whose *columns* hold the matrix's rows, so `v * cell` is v's dot product with each row.
export const BLOCK = 64;
export const PATCHES = BLOCK / 4;

export const MAIN = `
  @compute @workgroup_size(${PATCHES}, ${PATCHES})
  fn main(@builtin(local_invocation_id) thread: vec3u, @builtin(workgroup_id) group: vec3u)`;

/** `entry` is the triangle's entry at row `i` and column `j`, and `size` its side. */
export function blockFunctions(size: string, entry: string): string {
  return `
    // What lies past the edge or above the diagonal never reaches a stored value, so any entry will do there.
    fn entry(row: u32, column: u32) -> f32 {
      let n = ${size};
      let i = min(row, n - 1u);
      let j = min(column, n - 1u);
      return ${entry};
    }

    fn entries(i: u32, j: u32) -> vec4f {
      return vec4f(entry(i, j), entry(i, j + 1u), entry(i, j + 2u), entry(i, j + 3u));
    }

    // This thread's patch of the block with this corner.
    fn loadPatch(row: u32, column: u32, thread: vec3u) -> mat4x4f {
      let i = row + 4u * thread.y;
      let j = column + 4u * thread.x;
      return mat4x4f(entries(i, j), entries(i + 1u, j), entries(i + 2u, j), entries(i + 3u, j));
    }

    // How many patches of a diagonal block are inside the panel.
    fn patchesFrom(start: u32) -> u32 {
      return min(${PATCHES}u, (params.end - start + 3u) / 4u);
    }

    // WGSL's division may be 2.5 units in the last place out. One Newton step makes exact quotients exact.
    fn divide(top: f32, bottom: f32) -> f32 {
      let rough = top / bottom;
      return rough + fma(-rough, bottom, top) / bottom;
    }

    fn substitute(triangle: mat4x4f, values: vec4f) -> vec4f {
      let x = divide(values.x, triangle[0].x);
      let y = divide(values.y - triangle[1].x * x, triangle[1].y);
      let z = divide(values.z - dot(triangle[2].xy, vec2f(x, y)), triangle[2].z);
      let w = divide(values.w - dot(triangle[3].xyz, vec3f(x, y, z)), triangle[3].w);
      return vec4f(x, y, z, w);
    }`;
}
