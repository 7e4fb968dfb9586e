import { MillraceError } from "@millrace/base";

/** The answer to a request that cannot be met yet. Whatever it needs has been started: ask again after any event. */
export const WAIT = "wait";

export type Attempt<T> = T | typeof WAIT | MillraceError;

export function isPending<T>(attempt: Attempt<T>): attempt is typeof WAIT | MillraceError {
  return attempt === WAIT || attempt instanceof MillraceError;
}
