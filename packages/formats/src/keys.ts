import { suggest } from "@millrace/base";
import type { ByteSource } from "./byte-source.js";

const LISTED_KEYS = 100;
const KEY_LENGTH = 200;

/** A key for a message. Users copy keys from messages, so only what could harm a terminal is replaced. */
export function quoteKey(key: string): string {
  const short = key.length > KEY_LENGTH ? `${key.slice(0, KEY_LENGTH)}...` : key;
  return JSON.stringify(short).replaceAll(/[\p{C}\p{Zl}\p{Zp}]/gu, "?");
}

/** Refuses a key that is missing or wrong, and lists the right ones. */
export function refuseKey(file: ByteSource, key: string | undefined, keys: readonly string[]): never {
  if (keys.length === 0) file.refuse("it holds no arrays");
  const more = keys.length > LISTED_KEYS ? `, and ${keys.length - LISTED_KEYS} more` : "";
  const list = `its keys are ${keys.slice(0, LISTED_KEYS).map(quoteKey).join(", ")}${more}`;
  if (key === undefined) file.refuse(`give a "key" to choose one of its arrays; ${list}`);
  const nearest = more ? suggest(key, keys) : undefined;
  const hint = nearest === undefined ? "" : ` (did you mean ${quoteKey(nearest)}?)`;
  return file.refuse(`it has no array with the key ${quoteKey(key)}${hint}; ${list}`);
}
