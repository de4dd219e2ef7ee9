import { type Failure, invalidArgument } from "../failure.js";

// A run's host stores each request and response as a parcel: the text itself or, if that is too
// long for one request to AAR, this mark and the digests of the blobs that hold its pieces.
const PIECES_MARK = "aar-pieces:";

/** Of a request, and of a response that is kept. */
export const MAX_BODY_BYTES = 64 * 1024 * 1024;

export function parcelOfPieces(digests: readonly string[]): string {
  return PIECES_MARK + digests.join(",");
}

/** There are none in a parcel that holds its text. */
export function piecesIn(parcel: string): string[] {
  return parcel.startsWith(PIECES_MARK) ? parcel.slice(PIECES_MARK.length).split(",") : [];
}

/** A run's output is replayed as it is, so the model's words alone would break every rerun. */
export function whyNotResponse(output: string): Failure | undefined {
  if (/^data:/m.test(output) || isJsonObject(output)) return undefined;
  return invalidArgument(
    "This call is a program's, so its output must be the provider's whole response: its JSON, or its stream of events.",
  );
}

function isJsonObject(text: string): boolean {
  try {
    return text.trimStart().startsWith("{") && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}
