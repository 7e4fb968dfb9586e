export const EXIT = { ok: 0, taskFailed: 1, badInput: 2, interrupted: 130 } as const;
