// Only `loadCompiler` loads this file.
export * from "@millrace/compiler";
