import assert from "node:assert/strict";
import { defineKernel } from "@millrace/library";
import { KERNELS } from "./kernels.js";
import { cutBuffer } from "./views.js";

/** What a program puts in an array or a file once it has it back. */
const REUSED = 0xfeedface;

export interface Files {
  pathOf(file: number): string;
  /** Makes or replaces a file, as another program would. */
  write(file: number, shape: readonly number[], values: Uint32Array): void;
  read(file: number): Uint32Array | undefined;
}

const outcomeOf = (promise) =>
  promise.then(
    (values) => ({ values }),
    (error) => ({ error }),
  );

/** Submits a graph's operations one at a time, and keeps what is needed to judge them. */
export class Player {
  /** By operation: its task, or for a read or a save the promise of `{ values }` or `{ error }`. */
  readonly results = new Map();
  /** The memory of the arrays, and the paths of the files, that the program has been told it has back. */
  readonly returned = new Set();
  readonly #buffers = [];
  readonly #borrowed = [];
  /** Tasks go to the first few. Each buffer that borrows something has one more to itself. */
  readonly #scopes;
  readonly #lenders = new Map();
  readonly #returns = [];
  readonly #lastReads = new Map();

  constructor(
    private readonly openScope: () => unknown,
    readonly files: Files,
  ) {
    this.#scopes = [openScope(), openScope(), openScope()];
  }

  play(operation, scope = this.#scopes[operation.scope ?? 0]) {
    this.results.set(operation, this.#submit(operation, scope));
  }

  disposeAll() {
    for (const root of this.#lenders.keys()) this.#giveBack(root, true);
    for (const buffer of this.#buffers) buffer.dispose();
  }

  async close() {
    this.disposeAll();
    await Promise.all([...this.#scopes.map((scope) => scope.close()), ...this.#returns]);
  }

  checkReusedArrays() {
    for (const array of this.#borrowed.filter(({ buffer }) => this.returned.has(buffer)))
      assert(
        array.every((word) => word === REUSED),
        "an array was written after it was returned",
      );
  }

  #buffer({ root, cuts }) {
    return cuts.reduce(cutBuffer, this.#buffers[root.index]);
  }

  #create(root) {
    const { index, shape, source, values } = root;
    if (source === "fill") return this.#scopes[0].buffer({ type: "u32", shape, fill: values[0] });
    if (source === "data") return this.#scopes[0].buffer({ data: values, shape });
    const scope = this.#lenders.set(root, this.openScope()).get(root);
    if (source === "file") {
      this.files.write(index, shape, values);
      return scope.buffer({ file: this.files.pathOf(index) });
    }
    const data = (this.#borrowed[index] = new Uint32Array(new SharedArrayBuffer(values.byteLength + 8), 8));
    data.set(values);
    return scope.buffer({ data, shape, borrow: true });
  }

  /** Takes an array or a file back in one of the two documented ways, and puts it to another use at once. */
  #giveBack(root, byClosing) {
    const scope = this.#lenders.get(root);
    this.#lenders.delete(root);
    if (!byClosing) this.#buffers[root.index].dispose();
    const reuse = () => {
      if (root.source === "borrow") this.returned.add(this.#borrowed[root.index].fill(REUSED).buffer);
      else if (!root.isSavedOver) {
        this.returned.add(this.files.pathOf(root.index));
        this.#replace(root);
      }
    };
    this.#returns.push(Promise.all([byClosing ? scope.close() : scope.wait(), this.#lastReads.get(root)]).then(reuse));
  }

  #replace({ index, shape, values }) {
    this.files.write(index, shape, values.slice().fill(REUSED));
  }

  #submit(operation, scope) {
    const { type, view, values } = operation;
    const buffer = view && this.#buffer(view);
    switch (type) {
      case "create":
        return void (this.#buffers[operation.root.index] = this.#create(operation.root));
      case "kernel": {
        const { definition, views, k, on, priority, timeout, after } = operation;
        const buffers = Object.fromEntries(Object.entries(views).map(([name, each]) => [name, this.#buffer(each)]));
        const options = { on, priority, timeout, after: after.map((earlier) => this.results.get(earlier)) };
        return scope.submit(KERNELS.get(definition), buffers, { k }, options);
      }
      case "group": {
        const expand = (inner) => operation.children.forEach((child) => this.play(child, inner));
        return scope.submit(defineKernel({ name: "group", buffers: {}, expand }), {});
      }
      case "copy":
        return scope.copy(this.#buffer(operation.source), this.#buffer(operation.target), operation.block);
      case "fill":
        return scope.fill(buffer, values[0]);
      case "write":
        return scope.write(buffer, values);
      case "stage":
        return scope.stage(buffer, operation.device);
      case "dispose":
        if (view.cuts.length > 0 || !this.#lenders.has(view.root)) return buffer.dispose();
        return this.#giveBack(view.root, operation.byClosing);
      case "replace":
        return this.#replace(operation.root);
      case "save":
        return outcomeOf(scope.save(buffer, this.files.pathOf(operation.root.index)));
      default: {
        // The array is reused once it is back, so its values are copied out before that.
        const into = operation.last ? this.#borrowed[view.root.index] : undefined;
        const outcome = outcomeOf(scope.read(buffer, { into }).then((read) => read.slice()));
        if (into) this.#lastReads.set(view.root, outcome);
        return outcome;
      }
    }
  }
}
