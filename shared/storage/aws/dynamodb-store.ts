import { setTimeout as sleep } from "node:timers/promises";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import {
  BatchGetCommand,
  DynamoDBDocumentClient,
  QueryCommand,
  TransactWriteCommand,
  type BatchGetCommandInput,
} from "@aws-sdk/lib-dynamodb";
import { assertDynamoDbAccepts } from "../embedded/dynamodb-limits.js";
import { keyOf } from "../store.js";
import type { CommitOutcome, Item, Key, Page, Range, Store, Table, Write } from "../store.js";
import { boundedCall, type CallOptions } from "./bounded-call.js";
import { outcomeOfFailure } from "./commit-outcome.js";
import { decodeItem, encodeWrite, keyAttributes } from "./dynamodb-items.js";

const TABLES: readonly Table[] = ["state", "idempotency"];
const KEYS_PER_BATCH = 100;
const FIRST_PAUSE_MS = 10;
const LONGEST_PAUSE_MS = 400;

export class DynamoDbStore implements Store {
  private readonly reader = DynamoDBDocumentClient.from(new DynamoDBClient());
  /**
   * The SDK reports only its last attempt. If it retried a commit, a refusal could hide an earlier
   * attempt that applied. The caller retries instead, and knows about each one.
   */
  private readonly writer = DynamoDBDocumentClient.from(
    new DynamoDBClient({
      maxAttempts: 1,
      // One pool of connections, so that a commit uses the one that its read has just opened.
      requestHandler: this.reader.config.requestHandler,
    }),
  );

  constructor(
    private readonly tableNames: Readonly<Record<Table, string>>,
    private readonly timeoutMs: number,
  ) {}

  get(keys: readonly Key[]): Promise<(Item | undefined)[]> {
    return boundedCall("A DynamoDB read", this.timeoutMs, async (options) => {
      // DynamoDB refuses a batch that names a key twice.
      const distinct = [...new Map(keys.map((key) => [identityOf(key), key])).values()];
      const batches: Promise<Item[]>[] = [];
      for (let start = 0; start < distinct.length; start += KEYS_PER_BATCH) {
        batches.push(this.getBatch(distinct.slice(start, start + KEYS_PER_BATCH), options));
      }
      const items = (await Promise.all(batches)).flat();
      const found = new Map(items.map((item) => [identityOf(item), item]));
      return keys.map((key) => found.get(identityOf(key)));
    });
  }

  query({ table, pk, prefix, after, descending = false, limit }: Range): Promise<Page> {
    // DynamoDB takes no empty string as a key, not even as a bound. Nothing sorts before one.
    if (after === "" && descending) return Promise.resolve({ items: [] });
    const command = new QueryCommand({
      TableName: this.tableNames[table],
      KeyConditionExpression: prefix ? "pk = :pk AND begins_with(sk, :prefix)" : "pk = :pk",
      ExpressionAttributeValues: { ":pk": pk, ...(prefix && { ":prefix": prefix }) },
      ExclusiveStartKey: after ? keyAttributes({ pk, sk: after }) : undefined,
      ScanIndexForward: !descending,
      Limit: limit,
      ConsistentRead: true,
    });
    return boundedCall("A DynamoDB query", this.timeoutMs, async (options) => {
      const { Items = [], LastEvaluatedKey } = await this.reader.send(command, options);
      const items = Items.map((attributes) => decodeItem(table, attributes));
      const next = LastEvaluatedKey?.sk as string | undefined;
      return next === undefined ? { items } : { items, next };
    });
  }

  async commit(writes: readonly Write[]): Promise<CommitOutcome> {
    assertDynamoDbAccepts(writes);
    const command = new TransactWriteCommand({
      TransactItems: writes.map((write) => encodeWrite(this.tableNames[keyOf(write).table], write)),
    });
    try {
      await this.writer.send(command, { abortSignal: AbortSignal.timeout(this.timeoutMs) });
      return "committed";
    } catch (error) {
      return outcomeOfFailure(error);
    }
  }

  private async getBatch(keys: readonly Key[], options: CallOptions): Promise<Item[]> {
    let RequestItems: NonNullable<BatchGetCommandInput["RequestItems"]> = {};
    for (const key of keys) {
      const wanted = (RequestItems[this.tableNames[key.table]] ??= {
        Keys: [],
        ConsistentRead: true,
      });
      wanted.Keys?.push(keyAttributes(key));
    }
    const items: Item[] = [];
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
      const command = new BatchGetCommand({ RequestItems });
      const { Responses = {}, UnprocessedKeys = {} } = await this.reader.send(command, options);
      for (const table of TABLES) {
        const found = Responses[this.tableNames[table]] ?? [];
        items.push(...found.map((attributes) => decodeItem(table, attributes)));
      }
      // A key that was left unread must never pass for an absent item.
      const unread = Object.entries(UnprocessedKeys);
      if (unread.length === 0) return items;
      RequestItems = Object.fromEntries(
        unread.map(([name, { Keys }]) => [name, { Keys, ConsistentRead: true }]),
      );
      await sleep(pauseMs, undefined, { signal: options.abortSignal });
    }
  }
}

function identityOf({ table, pk, sk }: Key): string {
  return `${table}\0${pk}\0${sk}`;
}
