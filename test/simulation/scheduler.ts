interface Timer {
  readonly atMs: number;
  readonly action: () => void;
}

export const EPOCH_MS = Date.UTC(2030, 0, 1);

/** Virtual time. One timer fires at a time, and all that it wakes runs before the next. */
export class Scheduler {
  elapsedMs = 0;
  private readonly heap: Timer[] = [];

  now(): number {
    return EPOCH_MS + Math.floor(this.elapsedMs);
  }

  after(delayMs: number, action: () => void): void {
    const { heap } = this;
    const timer = { atMs: this.elapsedMs + delayMs, action };
    let index = heap.length;
    while (index > 0 && heap[(index - 1) >> 1].atMs > timer.atMs) {
      heap[index] = heap[(index - 1) >> 1];
      index = (index - 1) >> 1;
    }
    heap[index] = timer;
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Resolves when no timer is left. */
  run(): Promise<void> {
    return new Promise((resolve) => {
      const settled = Promise.resolve();
      // A tick that a microtask queues runs only once every other microtask has.
      const queueTick = () => process.nextTick(fire);
      const fire = () => {
        const timer = this.takeEarliest();
        if (timer === undefined) return resolve();
        this.elapsedMs = timer.atMs;
        timer.action();
        void settled.then(queueTick);
      };
      void settled.then(queueTick);
    });
  }

  private takeEarliest(): Timer | undefined {
    const { heap } = this;
    const earliest = heap[0];
    const last = heap.pop();
    if (last === undefined || heap.length === 0) return last;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && heap[child + 1].atMs < heap[child].atMs) child++;
      if (heap[child].atMs >= last.atMs) break;
      heap[index] = heap[child];
      index = child;
    }
    heap[index] = last;
    return earliest;
  }
}
