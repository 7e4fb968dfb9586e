import { Queue } from "@millrace/base";
import type { DataHandle, Space } from "@millrace/memory";
import type { DeviceLabel, Executor, ExecutorListener, Job, Program, Traits } from "@millrace/scheduler";
import { Resource, type Timeline } from "./timeline.js";

export interface VirtualSpec {
  readonly label: DeviceLabel;
  readonly space: Space;
  readonly traits: Traits;
  refusal(program: Program, operands: readonly DataHandle[]): string | undefined;
  /** How long the job's kernel takes. */
  runMs(job: Job): number;
  /** Whether the calls of a kernel that has `concurrency` wait beside its lanes. If not, they take turns. */
  readonly hasSeats?: boolean;
  /** Whether the jobs of one launch are reported together, when the last has ended. */
  readonly reportsLaunches?: boolean;
  /** Called once it is known when the job's kernel will end. */
  onScheduled?(job: Job, endsAt: number): void;
}

interface VirtualLane {
  /** Launched jobs that have not started, because the first one's inputs are still arriving. */
  readonly waiting: Queue<Job>;
  readonly queue: Resource;
}

interface Launch {
  /** One for each of its jobs that has yet to be reported. */
  readonly reports: (() => void)[];
  readonly report: () => void;
}

/** A device that takes the time of a kernel without running it. Its jobs never fail. */
export class VirtualExecutor implements Executor {
  readonly label: DeviceLabel;
  readonly space: Space;
  readonly traits: Traits;
  readonly lanes: readonly VirtualLane[];
  readonly launchBeside: Executor["launchBeside"];
  #listener!: ExecutorListener;
  /** The newest. */
  #launch: Launch | undefined;

  constructor(
    private readonly spec: VirtualSpec,
    private readonly timeline: Timeline,
  ) {
    ({ label: this.label, space: this.space } = spec);
    // A job's end is put in the timeline as soon as its inputs are there, and cannot be taken out again.
    this.traits = { ...spec.traits, canRecall: false };
    this.lanes = Array.from({ length: spec.traits.lanes }, () => ({
      waiting: new Queue<Job>(),
      queue: new Resource(),
    }));
    if (spec.hasSeats) this.launchBeside = (job) => this.#start(job, new Resource());
  }

  attach(listener: ExecutorListener): void {
    this.#listener = listener;
  }

  refusal(program: Program, operands: readonly DataHandle[]): string | undefined {
    return this.spec.refusal(program, operands);
  }

  launch(job: Job, lane: number): void {
    this.lanes[lane].waiting.push(job);
    this.#startArrived(this.lanes[lane]);
  }

  recall(): number {
    return 0;
  }

  release(): void {}

  /** To be called by its links after each transfer into its space. */
  noteArrival(): void {
    for (const lane of this.lanes) this.#startArrived(lane);
  }

  #startArrived({ waiting, queue }: VirtualLane): void {
    while (waiting.first?.replicas.every(({ state }) => state !== "arriving"))
      this.#start(waiting.shift() as Job, queue);
  }

  #start(job: Job, queue: Resource): void {
    const { timeline, spec } = this;
    const oneWayMs = this.traits.launchMs / 2;
    const ms = spec.runMs(job);
    const startsAt = Math.max(queue.freeAt, timeline.now + oneWayMs);
    const endsAt = queue.use(startsAt, ms);
    spec.onScheduled?.(job, endsAt);
    const joined = spec.reportsLaunches && job.options.joins ? this.#launch : undefined;
    if (joined) timeline.cancel(joined.report);
    const launch = (this.#launch = joined ?? newLaunch());
    launch.reports.push(() => this.#listener.finished(job, "done", startsAt, endsAt, job.options.timed ? ms : NaN));
    timeline.at(endsAt + oneWayMs, launch.report);
  }
}

function newLaunch(): Launch {
  const reports: (() => void)[] = [];
  return { reports, report: () => reports.splice(0).forEach((each) => each()) };
}
