const HEX_TRIPLES = Array.from({ length: 4096 }, (_, n) => n.toString(16).padStart(3, "0"));

/** All of a run's chance: the sfc32 generator, from one seed. */
export class Random {
  private readonly state: Int32Array;

  constructor(seed: number) {
    this.state = Int32Array.of(0, seed, seed / 2 ** 32, 1);
    for (let round = 0; round < 16; round++) this.fraction();
  }

  fraction(): number {
    const { state } = this;
    const sum = (state[0] + state[1] + state[3]++) | 0;
    state[0] = state[1] ^ (state[1] >>> 9);
    state[1] = state[2] + (state[2] << 3);
    state[2] = ((state[2] << 21) | (state[2] >>> 11)) + sum;
    return (sum >>> 0) / 2 ** 32;
  }

  below(bound: number): number {
    return Math.floor(this.fraction() * bound);
  }

  chance(probability: number): boolean {
    return probability > 0 && this.fraction() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)];
  }

  /** One of the last few, so that callers meet at the same things. */
  recent<T>(choices: readonly T[], count: number): T | undefined {
    return choices[choices.length - 1 - this.below(Math.min(count, choices.length))];
  }

  hex(): string {
    return (
      this.pick(HEX_TRIPLES) +
      this.pick(HEX_TRIPLES) +
      this.pick(HEX_TRIPLES) +
      this.pick(HEX_TRIPLES)
    );
  }
}
