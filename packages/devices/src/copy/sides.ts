import { closeSync, constants, fstatSync, openSync } from "node:fs";
import { messageOf, MillraceError } from "@millrace/base";
import { checkUnchanged } from "@millrace/formats";
import type { ArrayStore, FileStore, FillStore } from "@millrace/memory";
import { mapFile, unmapFile } from "./mapped-file.js";
import { CopyError, type Side } from "./move-bytes.js";

/** A store that a copier can reach without decoding. */
export type PlainStore =
  | { readonly kind: "memory"; readonly arena: { readonly buffer: ArrayBufferLike }; readonly offset: number }
  | FileStore
  | FillStore
  | ArrayStore;

/** Opens one end of a copy of so many bytes. Must be paired with `closeSide`. */
export function openSide(store: PlainStore, role: "source" | "target", bytes: number): Side {
  if (store.kind === "fill") return store;
  if (store.kind === "memory") return { kind: "buffer", buffer: store.arena.buffer, base: store.offset };
  if (store.kind === "array") return { kind: "buffer", buffer: store.array.buffer, base: store.array.byteOffset };
  let fd: number | undefined;
  try {
    fd = openSync(store.path, role === "source" ? constants.O_RDONLY : constants.O_RDWR);
    const mapping = role === "target" ? mapFile(store.path, fd, bytes) : undefined;
    return { kind: "file", fd, base: store.offset, mapping };
  } catch (error) {
    if (fd !== undefined) closeSync(fd);
    throw new CopyError(role, messageOf(error));
  }
}

/**
 * Throws if the source is a user's file that has changed. Call it after a copy, to catch changes during the copy too.
 */
export function checkSource(store: PlainStore, side: Side): void {
  if (store.kind !== "file" || store.stamp === undefined || side.kind !== "file") return;
  const { path, stamp } = store;
  const now = fstatSync(side.fd);
  if (now.ino === stamp.ino && now.size < stamp.size) throw new CopyError("source", `${path} has been cut short`);
  checkUnchanged(path, stamp, now);
}

export function closeSide(side: Side | undefined): void {
  if (side?.kind !== "file") return;
  if (side.mapping) unmapFile(side.mapping);
  closeSync(side.fd);
}

/** The error that a transfer finishes with, for whatever its copy threw. */
export function transferError(cause: unknown, buffer: string): MillraceError {
  if (cause instanceof MillraceError) return cause;
  return cause instanceof CopyError && cause.side === "target"
    ? new MillraceError("SPILL_FAILED", `cannot write "${buffer}" to disk: ${cause.message}`, { cause })
    : new MillraceError("IO_FAILED", `cannot read "${buffer}": ${messageOf(cause)}`, { cause });
}
