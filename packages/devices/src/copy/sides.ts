import { closeSync, constants, fstatSync, openSync } from "node:fs";
import { messageOf, MillraceError } from "@millrace/base";
import { checkUnchanged } from "@millrace/formats";
import type { ArrayStore, FileStore, FillStore } from "@millrace/memory";
import { CopyError, type Side } from "./move-bytes.js";

/** A store that a copier can reach without decoding. */
export type PlainStore =
  | { readonly kind: "memory"; readonly arena: { readonly buffer: ArrayBufferLike }; readonly offset: number }
  | FileStore
  | FillStore
  | ArrayStore;

/** Must be paired with `closeSide`. */
export function openSide(store: PlainStore, role: "source" | "target"): Side {
  if (store.kind === "fill") return store;
  if (store.kind === "memory") return { kind: "buffer", buffer: store.arena.buffer, base: store.offset };
  if (store.kind === "array") return { kind: "buffer", buffer: store.array.buffer, base: store.array.byteOffset };
  try {
    const flags = role === "source" ? constants.O_RDONLY : constants.O_WRONLY;
    return { kind: "file", fd: openSync(store.path, flags), base: store.offset };
  } catch (error) {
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
  if (side?.kind === "file") closeSync(side.fd);
}

/** The error that a transfer finishes with, for whatever its copy threw. */
export function transferError(cause: unknown, buffer: string): MillraceError {
  if (cause instanceof MillraceError) return cause;
  return cause instanceof CopyError && cause.side === "target"
    ? new MillraceError("SPILL_FAILED", `cannot write "${buffer}" to disk: ${cause.message}`, { cause })
    : new MillraceError("IO_FAILED", `cannot read "${buffer}": ${messageOf(cause)}`, { cause });
}
