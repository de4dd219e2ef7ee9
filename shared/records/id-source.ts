import type { World } from "./runtime.js";

const TICKS_PER_MS = 1000;

/** Unique ids that sort by time, and within one process by the order in which they were made. */
export class IdSource {
  private lastTick = 0;

  constructor(private readonly world: World) {}

  next(): string {
    this.lastTick = Math.max(this.lastTick + 1, Math.floor(this.world.now()) * TICKS_PER_MS);
    return this.lastTick.toString(36).padStart(11, "0") + this.world.randomHex();
  }
}
