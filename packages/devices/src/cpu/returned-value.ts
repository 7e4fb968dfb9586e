import { DefaultDeserializer, deserialize, serialize } from "node:v8";
import type { Failure, Job } from "@millrace/scheduler";
import { describeThrown, JobFailure } from "./thrown.js";

/**
 * A copy of what a body has returned. Posting the value would not do: a view of a buffer would go on sharing memory that
 * the next task may overwrite. Node's serialiser copies the bytes of each view, and no others.
 */
export function packReturned(value: unknown): Uint8Array {
  try {
    return serialize(value);
  } catch (thrown) {
    throw new JobFailure(uncopyable(thrown));
  }
}

type View = NodeJS.TypedArray | DataView;

/** Node documents `_readHostObject` for subclasses to override, but leaves it out of its types. */
const Deserializer = DefaultDeserializer as unknown as new (bytes: Uint8Array) => DefaultDeserializer & {
  _readHostObject(): View;
};

/** Gives each view an ArrayBuffer of its own, where Node's would leave it as a window on the whole message. */
class OwningDeserializer extends Deserializer {
  override _readHostObject(): View {
    // oxlint-disable-next-line no-underscore-dangle -- the name is Node's
    const view = super._readHostObject();
    const bytes = view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
    return Buffer.isBuffer(view)
      ? Buffer.from(bytes)
      : new (view.constructor as new (bytes: ArrayBufferLike) => View)(bytes);
  }
}

function unpackReturned(bytes: Uint8Array): unknown {
  // Bun has no Deserializer class.
  if (process.versions.bun) return deserialize(bytes);
  const deserializer = new OwningDeserializer(bytes);
  deserializer.readHeader();
  return deserializer.readValue();
}

/** Hands a job its value, and says how the job has ended. A value may be too deep or too large for this thread. */
export function deliverReturned(job: Job, bytes: Uint8Array): "done" | Failure {
  try {
    const value = unpackReturned(bytes);
    job.keepReturned?.(value);
    return "done";
  } catch (cause) {
    return { ...uncopyable(cause), cause };
  }
}

function uncopyable(thrown: unknown): Failure {
  const message = `its result cannot be cloned for another thread, so return plain data: ${describeThrown(thrown)}`;
  return { code: "KERNEL_FAILED", message };
}
