import * as z from "zod";
import { accept, refuse } from "../domain/decision.js";
import { shortDigestOf } from "../domain/digest.js";
import { text } from "../domain/fields.js";
import { coreStrategySchema, type JobView } from "../domain/job/schemas.js";
import { startJob, whyInvalidSpec, whyOverBounds } from "../domain/job/start.js";
import { admitJob } from "../records/job/admission.js";
import { currentView, jobAnswer } from "../records/job/command.js";
import { newJobId } from "../records/job/layout.js";
import { saveJob } from "../records/job/save.js";
import { TextReader } from "../records/job/texts.js";
import { transactOnce } from "../records/transact-once.js";
import {
  boundArguments,
  boundsOf,
  keyedJobResultSchema,
  routeArguments,
  routeOf,
  versioned,
} from "./job-forms.js";
import { idempotencyKeyArgument } from "./keyed-forms.js";
import { CONTENT_WRITE_ACCESS, defineTool } from "./tool.js";

export const rlmStart = defineTool({
  name: "aar_rlm_start",
  title: "Start a model job",
  description:
    'Records a model job and returns its first pending call. AAR calls no model: you claim the call, run it, and commit the outcome. The route is fixed here. If you will answer by yourself, send "host-current" as executor_kind and requested_model, and no effort; otherwise name the real executor, model and effort. single_call sends the query once. iterative_refinement makes exactly max_model_calls calls, each improving on the last.',
  scopes: ["aar:rlm"],
  effect: "additive",
  access: CONTENT_WRITE_ACCESS,
  input: z.strictObject({
    query: text.min(1),
    idempotency_key: idempotencyKeyArgument,
    ...routeArguments,
    strategy: coreStrategySchema.default("single_call"),
    ...boundArguments,
  }),
  output: keyedJobResultSchema,
  refusal: versioned,
  async run(request, input) {
    const spec = { strategy: input.strategy, route: routeOf(input), ...boundsOf(input) };
    const invalid = whyInvalidSpec(spec);
    if (invalid) return refuse(invalid);
    const jobId = newJobId(request.ids.next(), "core");
    return jobAnswer(
      await transactOnce(request, {
        keyHash: shortDigestOf(["start", input.idempotency_key]),
        requestHash: request.requestHash(),
        conflictCode: "RLM_BINDING_CONFLICT",
        reads: [],
        needsRoom: true,
        async decide(_found, change) {
          const refusal =
            whyOverBounds(input.query, spec, request.limits) ?? (await admitJob(change));
          if (refusal) return refuse(refusal);
          const job = startJob(jobId, input.query, spec, change.now);
          saveJob(change, job);
          return accept({
            ids: { jobId },
            result: (await new TextReader(request, jobId).view(job)) as JobView | undefined,
          });
        },
        replay: (ids) => currentView(request, ids.jobId),
      }),
    );
  },
});
