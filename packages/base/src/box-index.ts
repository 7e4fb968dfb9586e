import { type Box, overlaps } from "./box.js";

export interface BoxEntry<T> {
  readonly box: Box;
  readonly value: T;
  /** Any number that searches can filter and rank by. */
  readonly stamp: number;
}

class Node<T> implements BoxEntry<T> {
  left: Node<T> | undefined = undefined;
  right: Node<T> | undefined = undefined;
  /** The bounding box of this node's subtree, as a start and an end for each axis. */
  readonly bounds: number[] = [];
  /** The highest stamp in this node's subtree. */
  highestStamp = 0;
  /** A hash of the serial number. A treap stays balanced as long as its priorities look random. */
  readonly priority: number;

  constructor(
    readonly box: Box,
    readonly value: T,
    readonly stamp: number,
    readonly serial: number,
  ) {
    const mixed = Math.imul(serial ^ (serial >>> 15), 0x2c1b3c6d);
    this.priority = Math.imul(mixed ^ (mixed >>> 12), 0x297a2d39) >> 2;
    this.updateBounds();
  }

  updateBounds(): this {
    const { box, bounds, left, right } = this;
    for (let axis = 0, at = 0; axis < box.start.length; axis++, at += 2) {
      const [start, end] = [box.start[axis], box.start[axis] + box.shape[axis]];
      bounds[at] = Math.min(start, left?.bounds[at] ?? start, right?.bounds[at] ?? start);
      bounds[at + 1] = Math.max(end, left?.bounds[at + 1] ?? end, right?.bounds[at + 1] ?? end);
    }
    this.highestStamp = Math.max(this.stamp, left?.highestStamp ?? -Infinity, right?.highestStamp ?? -Infinity);
    return this;
  }

  mayOverlap({ start, shape }: Box): boolean {
    const { bounds } = this;
    return start.every((from, axis) => from < bounds[2 * axis + 1] && bounds[2 * axis] < from + shape[axis]);
  }

  precedes(other: Node<T>): boolean {
    const [ours, theirs] = [this.box.start, other.box.start];
    for (let axis = 0; axis < ours.length; axis++) if (ours[axis] !== theirs[axis]) return ours[axis] < theirs[axis];
    return this.serial < other.serial;
  }
}

/**
 * A spatial index of boxes within one array, which may overlap. It is a treap, sorted by the boxes' first corners in
 * row-major order, in which each node stores the bounding box of its subtree. Adding and deleting take logarithmic
 * time.
 */
export class BoxIndex<T> {
  #root: Node<T> | undefined;
  #added = 0;

  get isEmpty(): boolean {
    return this.#root === undefined;
  }

  add(box: Box, value: T, stamp = 0): BoxEntry<T> {
    const node = new Node(box, value, stamp, this.#added++);
    this.#root = insert(this.#root, node);
    return node;
  }

  /** The entry must be in the index. */
  delete(entry: BoxEntry<T>): void {
    this.#root = remove(this.#root as Node<T>, entry as Node<T>);
  }

  /** The entries that overlap `box` and have a stamp of at least `leastStamp`, in row-major order. */
  overlapping(box: Box, leastStamp = -Infinity): BoxEntry<T>[] {
    const found: BoxEntry<T>[] = [];
    const search = (node: Node<T> | undefined): void => {
      if (node === undefined || node.highestStamp < leastStamp || !node.mayOverlap(box)) return;
      search(node.left);
      if (node.stamp >= leastStamp && overlaps(node.box, box)) found.push(node);
      search(node.right);
    };
    search(this.#root);
    return found;
  }

  /** The value with the highest stamp among the entries that overlap `box`, or among all if no box is given. */
  highest(box?: Box): T | undefined {
    let best: Node<T> | undefined;
    const search = (node: Node<T> | undefined): void => {
      if (node === undefined || (best && node.highestStamp <= best.stamp) || (box && !node.mayOverlap(box))) return;
      if ((!best || node.stamp > best.stamp) && (!box || overlaps(node.box, box))) best = node;
      const isRightHigher = node.right?.highestStamp === node.highestStamp;
      search(isRightHigher ? node.right : node.left);
      search(isRightHigher ? node.left : node.right);
    };
    search(this.#root);
    return best?.value;
  }
}

function insert<T>(tree: Node<T> | undefined, node: Node<T>): Node<T> {
  if (tree === undefined) return node;
  const [side, otherSide] = node.precedes(tree) ? (["left", "right"] as const) : (["right", "left"] as const);
  const child = (tree[side] = insert(tree[side], node));
  if (child.priority <= tree.priority) return tree.updateBounds();
  tree[side] = child[otherSide];
  child[otherSide] = tree.updateBounds();
  return child.updateBounds();
}

function remove<T>(tree: Node<T>, node: Node<T>): Node<T> | undefined {
  if (tree === node) return join(node.left, node.right);
  if (node.precedes(tree)) tree.left = remove(tree.left as Node<T>, node);
  else tree.right = remove(tree.right as Node<T>, node);
  return tree.updateBounds();
}

function join<T>(left: Node<T> | undefined, right: Node<T> | undefined): Node<T> | undefined {
  if (left === undefined || right === undefined) return left ?? right;
  if (left.priority > right.priority) {
    left.right = join(left.right, right);
    return left.updateBounds();
  }
  right.left = join(left, right.left);
  return right.updateBounds();
}
