/** A mistake at one place in a file. */
export interface Problem {
  readonly file: string;
  /** From 1. */
  readonly line: number;
  readonly column: number;
  /** The value that it is about, such as `tasks[2].kernel`. Empty for the file as a whole. */
  readonly path: string;
  readonly message: string;
}

/** Bad input or usage: it is shown without a stack trace, and the exit status is 2. */
export class InputError extends Error {
  readonly problems: readonly Problem[];

  constructor(message: string, problems: readonly Problem[] = []) {
    super(message);
    this.problems = problems;
  }
}
