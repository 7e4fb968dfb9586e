/** Where the compiler's own code is, for a cache that must tell one build from another. */
export const COMPILER_FOLDER = new URL("./", import.meta.url);
