// WebGPU's flag values. Dawn's binding does not make them global.
export const BufferUsage = {
  MAP_READ: 1,
  MAP_WRITE: 2,
  COPY_SRC: 4,
  COPY_DST: 8,
  UNIFORM: 64,
  STORAGE: 128,
  QUERY_RESOLVE: 512,
} as const;
export const MapMode = { READ: 1, WRITE: 2 } as const;
export const COMPUTE_STAGE = 4;
