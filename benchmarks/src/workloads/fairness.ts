import { defineKernel, type PolicyName, type Scope } from "@millrace/library";
import { expectEqual } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";

const POLICIES: readonly PolicyName[] = ["auto", "eager", "steal", "data-aware", "locality", "heft"];
const ALONE = "a request alone";
const TASK_MS = 5;
const beside = (policy: string): string => `a request beside a long job, under ${policy}`;

const pause = defineKernel({
  name: "pause",
  buffers: { y: { access: "write", type: "i32" } },
  params: { ms: "f64" },
  cpu({ y }, { ms }) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    y[0] = 1;
  },
});

function request(scope: Scope): Promise<Int32Array> {
  const y = scope.buffer({ type: "i32", shape: [1] });
  scope.submit(pause, { y }, { ms: TASK_MS });
  return scope.read(y);
}

export const fairness: Workload = {
  name: "fairness",
  summary: "a short request while another scope has a long job waiting",
  targets: POLICIES.map((policy) => ({
    claim: `time of ${beside(policy)}, against alone`,
    of: beside(policy),
    over: ALONE,
    atMost: 3,
  })),
  async run(bench) {
    bench.note(`The request is one task of ${TASK_MS} ms and its read. The job is 400 such tasks, on two workers.`);
    for (const policy of [undefined, ...POLICIES]) {
      const name = policy ? beside(policy) : ALONE;
      await bench.withRuntime(name, { gpus: "none", workers: 2, policy }, async (runtime) => {
        let background: Scope;
        let answer = 0;
        await bench.time(name, {
          async prepare() {
            background = runtime.scope();
            const submit = (): Promise<void> =>
              background.submit(pause, { y: background.buffer({ type: "i32", shape: [1] }) }, { ms: TASK_MS }).done;
            await Array.from({ length: policy ? 400 : 1 }, submit)[0];
          },
          run: async () => ([answer] = await request(runtime.scope())),
          check() {
            expectEqual(answer, 1, "the request's answer");
            background.cancel();
            return background.close();
          },
        });
      });
    }
  },
};
