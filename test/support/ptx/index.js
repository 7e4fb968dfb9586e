// An interpreter of PTX, for machines with no card. It knows what the compiler emits and what simple hand-written kernels
// use, and throws for anything else. It also throws where a card would fault or hang.
import { WINDOW, windowAt } from "./operands.js";
import { parseModule } from "./parse.js";
import { runBlock, WARP_SIZE } from "./schedule.js";
import { translateEntry } from "./translate.js";

const MAX_THREADS = 1024;
/** Fills memory that a card leaves as it finds it. */
const GARBAGE = 0xcd;

function volumeOf([x, y = 1, z = 1]) {
  return x * y * z;
}

function threeAxes([x, y = 1, z = 1]) {
  return [x, y, z];
}

/** Every point of a box, with x changing fastest. */
function* pointsOf([width, height, depth]) {
  for (let z = 0; z < depth; z++) for (let y = 0; y < height; y++) for (let x = 0; x < width; x++) yield [x, y, z];
}

function garbage(bytes) {
  return new DataView(new Uint8Array(bytes).fill(GARBAGE).buffer);
}

function initialised({ bytes, words = [] }) {
  const buffer = new ArrayBuffer(bytes);
  new Uint32Array(buffer, 0, words.length).set(words);
  return new DataView(buffer);
}

class Thread {
  /** `views` has the bytes of each of the entry's variables. */
  constructor(launch, ctaid, tid, index, views) {
    this.launch = launch;
    this.ntid = launch.block;
    this.nctaid = launch.grid;
    this.ctaid = ctaid;
    this.tid = tid;
    this.lane = index % WARP_SIZE;
    this.views = views;
  }

  find(space, address, bytes) {
    if (address % bytes !== 0) throw new Error(`The ${space} address ${address} is misaligned for ${bytes} bytes.`);
    const index = windowAt(space, address);
    if (space === "global" && index < 0) return this.launch.resolve(address, bytes);
    const [variable, view, offset] = [this.launch.variables[index], this.views[index], address % WINDOW];
    if (variable?.space !== space || offset + bytes > view.byteLength) {
      throw new Error(`The ${space} address ${address} is out of range.`);
    }
    if (bytes > variable.alignment) throw new Error(`"${variable.name}" may be misaligned for ${bytes} bytes.`);
    return { view, offset };
  }
}

function loadEntry(entry) {
  const { variables, requiredBlock, largestBlock } = entry;
  const { waits, start } = translateEntry(entry);
  const inSpace = (space) => variables.filter((variable) => variable.space === space);
  const maxThreads = volumeOf(requiredBlock ?? largestBlock ?? [MAX_THREADS]);
  const hasLocals = inSpace("local").length > 0;
  const globals = variables.map((variable) => variable.space === "global" && initialised(variable));
  let parameterBytes = 0;
  for (const parameter of inSpace("param")) {
    parameter.offset = Math.ceil(parameterBytes / parameter.alignment) * parameter.alignment;
    parameterBytes = parameter.offset + parameter.bytes;
  }

  function run(shape, parameters, resolve) {
    const [grid, block] = [threeAxes(shape.grid), threeAxes(shape.block)];
    if (volumeOf(block) > maxThreads || (requiredBlock && `${threeAxes(requiredBlock)}` !== `${block}`)) {
      throw new Error(`The entry "${entry.name}" cannot run in blocks of ${block.join(" × ")}.`);
    }
    if (parameters.byteLength < parameterBytes) {
      throw new Error(`The entry "${entry.name}" takes ${parameterBytes} bytes, and got ${parameters.byteLength}.`);
    }
    const launch = { grid, block, variables, resolve };
    const tids = [...pointsOf(block)];
    const withFresh = (space, views) =>
      variables.map((variable, i) =>
        variable.space === space ? garbage(variable.bytes ?? shape.sharedBytes ?? 0) : views[i],
      );
    const ofLaunch = variables.map(({ space, offset, bytes }, i) =>
      space === "param" ? new DataView(parameters.buffer, parameters.byteOffset + offset, bytes) : globals[i],
    );
    for (const ctaid of pointsOf(grid)) {
      const ofBlock = withFresh("shared", ofLaunch);
      const threads = tids.map((tid, index) => {
        return start(new Thread(launch, ctaid, tid, index, hasLocals ? withFresh("local", ofBlock) : ofBlock));
      });
      if (waits) runBlock(threads);
    }
  }

  const sharedBytes = inSpace("shared").reduce((sum, { bytes = 0 }) => sum + bytes, 0);
  return { parameterBytes, sharedBytes, maxThreads, run };
}

/**
 * Gives a map from each entry's name to `{ parameterBytes, sharedBytes, maxThreads, run }`.
 *
 * `run({ grid, block, sharedBytes }, parameters, resolve)` runs a whole launch. `parameters` is a `DataView`, and
 * `resolve(address, bytes)` gives the `{ view, offset }` of a global address, or throws.
 */
export function loadPtx(text) {
  return new Map(parseModule(text).map((entry) => [entry.name, loadEntry(entry)]));
}
