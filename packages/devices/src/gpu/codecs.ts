import type { Codec } from "./channel.js";
import type { Command, LaunchCommand, Reply, TransferCommand } from "./protocol.js";

const [LAUNCH, UPLOAD, DOWNLOAD, FILL] = [0, 1, 2, 3];

const LAUNCH_HEADER_WORDS = 7;

function packLaunch({ id, first, follows, timed, timeout, wanted, dispatches }: LaunchCommand): number[] {
  return [LAUNCH, id, +first, +follows, +timed, timeout, wanted.length].concat(wanted, dispatches);
}

function unpackLaunch(words: Float64Array, at: number, end: number): LaunchCommand {
  const wantedAt = at + LAUNCH_HEADER_WORDS;
  const dispatchesAt = wantedAt + (words[at + 6] | 0);
  return {
    type: "launch",
    id: words[at + 1],
    first: words[at + 2] > 0,
    follows: words[at + 3] > 0,
    timed: words[at + 4] > 0,
    timeout: words[at + 5],
    wanted: listOf(words, wantedAt, dispatchesAt),
    dispatches: listOf(words, dispatchesAt, end),
  };
}

function listOf(words: Float64Array, start: number, end: number): number[] {
  // oxlint-disable-next-line unicorn/no-new-array -- the fastest way to an array of exactly this length
  const list = new Array<number>(end - start);
  for (let at = start; at < end; at++) list[at - start] = words[at];
  return list;
}

/** Only fills and contiguous copies by address are packed. Any other is likely to take much longer than a message. */
function packTransfer({ type, id, block, bytes, other, layout }: TransferCommand): number[] | undefined {
  if (other.kind === "fill") return [FILL, id, block.id, block.size, bytes, other.pattern[0], other.pattern[1]];
  if (other.kind !== "address" || layout.counts.length > 0) return undefined;
  const [tag, { offset }] = type === "upload" ? [UPLOAD, layout.source] : [DOWNLOAD, layout.target];
  return [tag, id, block.id, block.size, bytes, other.address + offset, other.pin ?? NaN];
}

function unpackTransfer([tag, id, blockId, size, bytes, first, second]: number[]): TransferCommand {
  const start = { offset: 0, strides: [] };
  return {
    type: tag === DOWNLOAD ? "download" : "upload",
    id,
    block: { kind: "gpu", id: blockId, size },
    bytes,
    other:
      tag === FILL
        ? { kind: "fill", pattern: [first, second] }
        : { kind: "address", address: first, pin: Number.isNaN(second) ? undefined : second },
    layout: { runBytes: bytes, counts: [], source: start, target: start },
  };
}

export const COMMANDS: Codec<Command> = {
  pack(command) {
    if (command.type === "launch") return packLaunch(command);
    return command.type === "upload" || command.type === "download" ? packTransfer(command) : undefined;
  },
  unpack: (words, at, end) =>
    words[at] === LAUNCH ? unpackLaunch(words, at, end) : unpackTransfer(listOf(words, at, end)),
};

/** Only successes are packed. A launch has one word more than a transfer. */
export const REPLIES: Codec<Reply> = {
  pack(reply) {
    if (reply.type === "launched" && reply.outcome === "done")
      return [reply.id, reply.startedAt, reply.endedAt, reply.measuredMs];
    return reply.type === "transferred" && !reply.error ? [reply.id, reply.startedAt, reply.endedAt] : undefined;
  },
  unpack(words, at, end) {
    const id = words[at];
    const startedAt = words[at + 1];
    const endedAt = words[at + 2];
    return end === at + 3
      ? { type: "transferred", id, startedAt, endedAt }
      : { type: "launched", id, outcome: "done", startedAt, endedAt, measuredMs: words[at + 3] };
  },
};
