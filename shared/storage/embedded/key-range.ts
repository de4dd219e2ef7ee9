/** The keys that start with a prefix. No UTF-8 text holds the byte 0xff. */
export function keyRange(prefix: Buffer): { start: Buffer; end: Buffer } {
  return { start: prefix, end: Buffer.concat([prefix, Buffer.of(0xff)]) };
}
