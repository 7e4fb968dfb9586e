@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let i = id.x;
  let last = arrayLength(&after) - 1u;
  if (i > last) {
    return;
  }
  after[i] = 0.25 * before[max(i, 1u) - 1u] + 0.5 * before[i] + 0.25 * before[min(i + 1u, last)];
}
