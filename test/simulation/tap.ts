/** Stands in for `executeTool` where a step imports it. The stage gives each step its own `tap`. */
export const executeTool = (runtime, caller, tool, args) => runtime.tap(caller, tool, args);
