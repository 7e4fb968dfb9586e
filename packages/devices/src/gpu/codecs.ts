import type { Codec } from "./channel.js";
import type { Command, LaunchCommand, Reply, TransferCommand } from "./protocol.js";

const [LAUNCH, UPLOAD, DOWNLOAD, FILL] = [0, 1, 2, 3];

function packLaunch({ id, first, follows, timed, timeout, wanted, dispatches }: LaunchCommand): number[] {
  const words = [LAUNCH, id, Number(first), Number(follows), Number(timed), timeout, wanted.length];
  for (let at = 0; at < wanted.length; at++) words.push(wanted[at]);
  for (let at = 0; at < dispatches.length; at++) words.push(dispatches[at]);
  return words;
}

function unpackLaunch(words: number[]): LaunchCommand {
  const [, id, first, follows, timed, timeout, wantedCount] = words;
  const [wanted, dispatches] = [words.slice(7, 7 + wantedCount), words.slice(7 + wantedCount)];
  return { type: "launch", id, first: first > 0, follows: follows > 0, timed: timed > 0, timeout, wanted, dispatches };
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
  unpack: (words) => (words[0] === LAUNCH ? unpackLaunch(words) : unpackTransfer(words)),
};

/** Only successes are packed. A launch has one word more than a transfer. */
export const REPLIES: Codec<Reply> = {
  pack(reply) {
    if (reply.type === "launched" && reply.outcome === "done")
      return [reply.id, reply.startedAt, reply.endedAt, reply.measuredMs];
    return reply.type === "transferred" && !reply.error ? [reply.id, reply.startedAt, reply.endedAt] : undefined;
  },
  unpack: ([id, startedAt, endedAt, measuredMs]) =>
    measuredMs === undefined
      ? { type: "transferred", id, startedAt, endedAt }
      : { type: "launched", id, outcome: "done", startedAt, endedAt, measuredMs },
};
