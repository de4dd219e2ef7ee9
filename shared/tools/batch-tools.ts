export const BATCH_TOOLS = [] as const;
