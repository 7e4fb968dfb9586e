// The pipeline's CPU bodies. A pixel is one u32, with red in its lowest byte and alpha in its highest.
import sharp from "sharp";

// sharp's cache would hold memory outside the runtime's budget.
sharp.cache(false);

// Importing this also loads sharp in the main thread, which keeps its libraries loaded when a worker ends.
export const { url } = import.meta;

const bytesOf = (pixels) => new Uint8Array(pixels.buffer, pixels.byteOffset, pixels.byteLength);

export const measure = async (_, { file }) => (await sharp(file).metadata()).autoOrient;

export async function decode({ image }, { file }) {
  bytesOf(image).set(await sharp(file).autoOrient().toColourspace("srgb").ensureAlpha().raw().toBuffer());
}

export function encode({ image }, { file }, { shapes }) {
  const [height, width] = shapes.image;
  return sharp(bytesOf(image), { raw: { width, height, channels: 4 } }).toFile(file);
}
