// One runtime serves every request, and each request gets a scope: its failures are its own, its buffers are freed when
// it ends, and its waiting tasks are cancelled if the client goes away.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { createRuntime, defineKernel } from "millrace";

const squareRoot = defineKernel({
  name: "square-root",
  buffers: { x: { access: "readwrite", type: "f32" } },
  cpu({ x }) {
    const negative = x.findIndex((value) => value < 0);
    if (negative >= 0) throw new RangeError(`element ${negative} is negative`);
    x.set(x.map(Math.sqrt));
  },
  gpu: { each: "x", wgsl: "if (x[i] < 0) { fail(i); } x[i] = sqrt(x[i]);", canFail: true },
  failMessage: "element {code} is negative",
});

const runtime = await createRuntime({ timeout: 10_000 });

async function handle(request, response) {
  const connection = new AbortController();
  response.on("close", () => connection.abort());
  const scope = runtime.scope({ signal: connection.signal });
  try {
    const numbers = await json(request);
    await scope.ready();
    const x = scope.buffer(Float32Array.from(numbers));
    scope.submit(squareRoot, { x });
    response.end(JSON.stringify([...(await scope.read(x))]));
  } catch (error) {
    response.writeHead(400).end(JSON.stringify({ code: error.code, message: error.message }));
  } finally {
    await scope.close();
  }
}

const server = createServer(handle).listen(0, "127.0.0.1");
await once(server, "listening");

async function post(numbers) {
  const response = await fetch(`http://127.0.0.1:${server.address().port}`, {
    method: "POST",
    body: JSON.stringify(numbers),
  });
  return response.json();
}

// Twenty clients at once, and every fifth sends something that fails.
const replies = await Promise.all(Array.from({ length: 20 }, (_, n) => post([n * n, n % 5 === 0 ? -1 : 4])));
for (const [n, reply] of replies.entries()) {
  if (n % 5 === 0) assert.match(reply.message, /element 1 is negative/);
  else assert.deepEqual(reply.map(Math.round), [n, 2]);
}

await runtime.wait();
const { tasks, devices } = runtime.stats();
assert.ok(
  devices.every(({ memory }) => memory.inUse === 0),
  "a request left memory behind",
);
console.log(`${tasks.done} requests succeeded and ${tasks.failed} failed, each on its own. No memory is left in use.`);
server.close();
await runtime.close();
