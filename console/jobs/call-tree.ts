import type { TimedCall } from "./read-job.js";

/** A call, or a stage: the calls of one purpose that one question led to. */
export interface TreeNode {
  /** A call's position, or a stage's purpose after its parent's id. */
  readonly id: string;
  readonly label: string;
  readonly call?: TimedCall;
  readonly parent?: TreeNode;
  readonly level: number;
  readonly children: TreeNode[];
  /** Its place among its siblings, from 1. */
  readonly ordinal: number;
}

const STAGES: Readonly<Record<string, string>> = {
  map: "Map",
  merge: "Merge",
  classify: "Classify",
  repair: "Repair",
};

/** An explorer waits for each question that it asks, so a call's parent is the last turn above it. */
export function callTree(calls: readonly TimedCall[]): Map<string, TreeNode> {
  const root: TreeNode = { id: "", label: "", level: 0, children: [], ordinal: 1 };
  const nodes = new Map([[root.id, root]]);
  const lastAtDepth: TreeNode[] = [];

  function add(parent: TreeNode, id: string, label: string, call?: TimedCall): TreeNode {
    const ordinal = parent.children.length + 1;
    const node = { id, label, call, parent, level: parent.level + 1, children: [], ordinal };
    parent.children.push(node);
    nodes.set(id, node);
    return node;
  }

  for (const call of calls) {
    const { purpose, depth, position } = call;
    let parent = lastAtDepth[depth - 1] ?? root;
    const stage = STAGES[purpose ?? ""];
    // The repair of an explorer's turn is one more turn.
    const isTurn = purpose === "repair" && !nodes.has(`${parent.id}classify`);
    if (stage !== undefined && !isTurn) {
      const id = parent.id + purpose;
      parent = nodes.get(id) ?? add(parent, id, stage);
    }
    lastAtDepth[depth] = add(parent, String(position), callName(call), call);
  }
  return nodes;
}

export function callName({ purpose, index }: TimedCall): string {
  return `${purpose ?? "call"} ${index}`;
}

export function visibleRows(parent: TreeNode, isOpen: (node: TreeNode) => boolean): TreeNode[] {
  return parent.children.flatMap((node) =>
    node.children.length > 0 && isOpen(node) ? [node, ...visibleRows(node, isOpen)] : node,
  );
}
