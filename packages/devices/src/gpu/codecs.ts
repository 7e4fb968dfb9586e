import type { Codec } from "./channel.js";
import type { Command, LaunchCommand, Reply, TransferCommand } from "./protocol.js";

const [LAUNCH, UPLOAD, DOWNLOAD] = [0, 1, 2];

function packLaunch({ id, first, follows, timed, timeout, wanted, dispatches }: LaunchCommand): number[] {
  return [LAUNCH, id, Number(first), Number(follows), Number(timed), timeout, wanted.length].concat(wanted, dispatches);
}

function unpackLaunch(words: number[]): LaunchCommand {
  const [, id, first, follows, timed, timeout, wantedCount] = words;
  const [wanted, dispatches] = [words.slice(7, 7 + wantedCount), words.slice(7 + wantedCount)];
  return { type: "launch", id, first: first > 0, follows: follows > 0, timed: timed > 0, timeout, wanted, dispatches };
}

/** Only a contiguous copy by address is packed. Any other is likely to take much longer than a message. */
function packTransfer({ type, id, block, bytes, other, layout }: TransferCommand): number[] | undefined {
  if (other.kind !== "address" || layout.counts.length > 0) return undefined;
  const [tag, { offset }] = type === "upload" ? [UPLOAD, layout.source] : [DOWNLOAD, layout.target];
  return [tag, id, block.id, block.size, bytes, other.address + offset, other.pin ?? NaN];
}

function unpackTransfer([tag, id, blockId, size, bytes, address, pin]: number[]): TransferCommand {
  const start = { offset: 0, strides: [] };
  return {
    type: tag === UPLOAD ? "upload" : "download",
    id,
    block: { kind: "gpu", id: blockId, size },
    bytes,
    other: { kind: "address", address, pin: Number.isNaN(pin) ? undefined : pin },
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
