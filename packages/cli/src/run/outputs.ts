import { existsSync } from "node:fs";
import { join } from "node:path";
import type { DraftFolder } from "@millrace/formats";
import type { ElementType, Scope, Shape, TaskBuffer } from "@millrace/library";
import { formatShape, plural } from "../graph/wording.js";
import { InputError } from "../input-error.js";
import { formatValues, numbersOf } from "../terminal/arrays.js";
import { plain, stdoutColours } from "../terminal/text.js";
import { publish } from "./drafts.js";

const MAX_PRINTED_ELEMENTS = 256;
const MAX_LISTED = 20;

export interface Output {
  readonly name: string;
  readonly type: ElementType;
  readonly shape: Shape;
  /** Where it was written, with `--out`. */
  file?: string;
  /** Flat and row-major, for a small output without `--out`. */
  values?: number[];
  /** A failure or an interruption kept it from being finished. */
  missing?: true;
}

/**
 * Takes each output as soon as its last task is submitted, so that a long run does not hold them all. The files stay
 * in a draft folder until the end, since one may replace an input that is still to be read.
 */
export class OutputCollector {
  readonly outputs: Output[] = [];
  readonly #scope: Scope;
  readonly #drafts: DraftFolder | undefined;
  readonly #onError: (error: unknown) => void;
  readonly #underWay = new Set<Promise<void>>();

  constructor(scope: Scope, drafts: DraftFolder | undefined, onError: (error: unknown) => void) {
    this.#scope = scope;
    this.#drafts = drafts;
    this.#onError = onError;
  }

  /** Resolves with the draft that holds the output, if one does. It never rejects. */
  take(buffer: TaskBuffer): Promise<string | undefined> {
    const output: Output = { name: buffer.name, type: buffer.type, shape: buffer.shape };
    this.outputs.push(output);
    const work = this.#fetch(buffer, output)
      .catch((error: unknown) => this.#fail(output, error))
      .finally(() => this.#underWay.delete(work));
    this.#underWay.add(work);
    return work.then(() => (output.missing ? undefined : this.#drafts?.pathOf(`${output.name}.npy`)));
  }

  /** Resolves once the runtime has no more to do for the outputs. */
  async whenFetched(): Promise<void> {
    await Promise.all(this.#underWay);
  }

  /** Moves the files that were fetched into place, except where `mustStay` protects the file that is there. */
  async publish(mustStay?: (path: string) => boolean): Promise<void> {
    const drafts = this.#drafts;
    if (drafts === undefined) return;
    for (const output of this.outputs.filter(({ missing }) => !missing)) {
      const name = `${output.name}.npy`;
      if (mustStay?.(join(drafts.parent, name))) {
        output.missing = true;
        continue;
      }
      try {
        if (!existsSync(drafts.pathOf(name))) {
          throw new InputError(`cannot write ${name}: on this disk, another output's name is the same but for case`);
        }
        output.file = await publish(drafts, name);
      } catch (error) {
        this.#fail(output, error);
      }
    }
  }

  async #fetch(buffer: TaskBuffer, output: Output): Promise<void> {
    if (this.#drafts) {
      await this.#scope.save(buffer, this.#drafts.pathOf(`${output.name}.npy`));
    } else if (buffer.length <= MAX_PRINTED_ELEMENTS && this.outputs.length <= MAX_LISTED) {
      output.values = numbersOf(await this.#scope.read(buffer), output.type);
    }
  }

  #fail(output: Output, error: unknown): void {
    output.missing = true;
    this.#onError(error);
  }
}

function formatOutput({ name, type, shape, file, values, missing }: Output): string[] {
  const title = `${stdoutColours.bold(name)} ${stdoutColours.dim(`${type}${formatShape(shape)}`)}`;
  if (missing) return [`${title} ${stdoutColours.red("was not produced")}`];
  if (file !== undefined) return [`${title} written to ${plain(file)}`];
  if (values === undefined) return [`${title} is too large to print; write it with --out DIR`];
  const lines = formatValues(values, shape);
  return shape.length < 2 || values.length === 0
    ? [`${title} = ${lines[0]}`]
    : [`${title} =`, ...lines.map((line) => line && `  ${line}`)];
}

export function formatOutputs(outputs: readonly Output[]): string[] {
  const rest = outputs.slice(MAX_LISTED);
  const lines = outputs.slice(0, MAX_LISTED).flatMap(formatOutput);
  if (rest.length === 0) return lines;
  const missing = rest.filter((output) => output.missing).length;
  return [...lines, `... and ${plural(rest.length, "more output")}${missing > 0 ? `, ${missing} not produced` : ""}`];
}
