import type { Call } from "./history.js";

/** The states of one thing, each with the place in the history from which it held. */
export class Timeline<State> {
  private readonly states: State[];
  private readonly places = [-1];

  constructor(first: State) {
    this.states = [first];
  }

  get now(): State {
    return this.states[this.states.length - 1];
  }

  set(place: number, state: State): void {
    this.states.push(state);
    this.places.push(place);
  }

  /** Whether a test held at some moment between a call's start and now, or an earlier place. */
  during({ start }: Call, test: (state: State) => unknown, before = Infinity): boolean {
    for (let index = this.states.length - 1; ; index--) {
      if (this.places[index] < before && test(this.states[index])) return true;
      if (this.places[index] < start) return false;
    }
  }
}
