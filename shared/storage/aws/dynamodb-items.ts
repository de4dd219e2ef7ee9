import type { AttributeValue, TransactWriteItem } from "@aws-sdk/client-dynamodb";
import type { Condition, Counters, Item, Key, Table, Write } from "../store.js";

export type Attributes = Record<string, AttributeValue>;

/** Counters are top-level attributes, because ADD cannot create a map that is not there yet. */
const COUNTER_PREFIX = "n:";

export function keyAttributes({ pk, sk }: Pick<Key, "pk" | "sk">): Attributes {
  return { pk: { S: pk }, sk: { S: sk } };
}

export function decodeItem(table: Table, attributes: Attributes): Item {
  const text = (name: string): string => attributes[name]?.S ?? "";
  const item = { table, pk: text("pk"), sk: text("sk"), tag: text("tag"), body: text("body") };
  const counters = Object.entries(attributes)
    .filter(([name]) => name.startsWith(COUNTER_PREFIX))
    .map(([name, { N }]) => [name.slice(COUNTER_PREFIX.length), Number(N)] as const);
  return counters.length === 0 ? item : { ...item, counters: Object.fromEntries(counters) };
}

export function encodeWrite(TableName: string, write: Write): TransactWriteItem {
  switch (write.kind) {
    case "put":
      return { Put: { TableName, Item: itemAttributes(write.item), ...guard(write.condition) } };
    case "delete":
      return { Delete: { TableName, Key: keyAttributes(write.key), ...guard(write.condition) } };
    case "check":
      return {
        ConditionCheck: { TableName, Key: keyAttributes(write.key), ...condition(write.condition) },
      };
    case "add":
      return { Update: { TableName, Key: keyAttributes(write.item), ...addition(write.item) } };
  }
}

function counterAttributes(counters: Counters = {}): [string, AttributeValue][] {
  return Object.entries(counters).map(([name, sum]) => [COUNTER_PREFIX + name, { N: `${sum}` }]);
}

function itemAttributes(item: Item): Attributes {
  return {
    ...keyAttributes(item),
    tag: { S: item.tag },
    body: { S: item.body },
    ...Object.fromEntries(counterAttributes(item.counters)),
  };
}

interface Placeholders {
  ExpressionAttributeNames?: Record<string, string>;
  ExpressionAttributeValues?: Attributes;
}

function guard(wanted: Condition | undefined): Placeholders & { ConditionExpression?: string } {
  return wanted === undefined ? {} : condition(wanted);
}

function condition(wanted: Condition): Placeholders & { ConditionExpression: string } {
  if (wanted === "absent") return { ConditionExpression: "attribute_not_exists(pk)" };
  return {
    ConditionExpression: "#tag = :tag",
    ExpressionAttributeNames: { "#tag": "tag" },
    ExpressionAttributeValues: { ":tag": { S: wanted.tag } },
  };
}

function addition({ tag, body, counters }: Item): Placeholders & { UpdateExpression: string } {
  const names: Record<string, string> = { "#tag": "tag", "#body": "body" };
  const values: Attributes = { ":tag": { S: tag }, ":body": { S: body } };
  const sums = counterAttributes(counters).map(([name, amount], index) => {
    names[`#n${index}`] = name;
    values[`:n${index}`] = amount;
    return `#n${index} :n${index}`;
  });
  const adding = sums.length === 0 ? "" : ` ADD ${sums.join(", ")}`;
  return {
    UpdateExpression: `SET #tag = :tag, #body = :body${adding}`,
    ExpressionAttributeNames: names,
    ExpressionAttributeValues: values,
  };
}
