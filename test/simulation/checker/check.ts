import { Destination } from "./destination.js";
import { checkEndState } from "./end-state.js";
import type { AppliedWrite, Event, History } from "./history.js";
import { Tenant } from "./tenant.js";
import { demand, Violation } from "./violation.js";

const ID_LENGTH = 32;

export interface Verdict {
  /** The first violation, and the place in the history at which it showed. */
  readonly violation?: Violation;
  readonly place: number;
  readonly tenant?: string;
}

/** Audits one history. Nothing in this folder imports any of the service's code. */
export function check(history: History): Verdict {
  const audit = new Audit(history);
  try {
    for (const event of history.events) {
      audit.take(event);
      audit.place++;
    }
    for (const [id, tenant] of audit.tenants) {
      // What an import holds back, or brings with its ticket out, is not the destination's to finish.
      if (!(tenant instanceof Destination)) checkEndState((audit.tenant = id), tenant, history);
    }
    const [running] = history.executions;
    demand(!running, "all work finishes", "An execution never ended.", running);
    return { place: audit.place };
  } catch (error) {
    if (!(error instanceof Violation)) throw error;
    return { violation: error, place: audit.place, tenant: audit.tenant };
  }
}

class Audit {
  readonly tenants = new Map<string, Tenant>();
  place = 0;
  tenant?: string;

  constructor(private readonly history: History) {}

  take(event: Event): void {
    const { call, what } = event;
    this.tenant = call.tenant;
    if (what.kind === "breach")
      throw new Violation("the service keeps to its platform", what.message);
    if (what.kind === "commit") for (const write of what.writes) this.written(event, write);
    if (call.tool === "sweep") return;
    if (what.kind === "move") {
      const destination = new Destination(
        this.history.limits,
        this.tenantOf(what.from),
        this.place,
      );
      this.tenants.set(call.tenant, destination);
    }
    const tenant = this.tenantOf(call.tenant);
    if (what.kind === "arrival") (tenant as Destination).arrived();
    // An erasure hides data piece by piece, so what is read from then on is not judged.
    if (tenant.erasingAt < Infinity) return;
    if (what.kind === "request" && call.tool === "aar_context_append")
      tenant.groups.uploaded(call.args);
    if (what.kind === "execution") tenant.jobs.execute(what.ticket);
    if (what.kind === "execution" && call.tool === "step") tenant.steps.invoked(call);
    if (what.kind === "answer") tenant.steps.returned(call, what.ticket, what.isPaid);
    if (what.kind === "response") {
      const { args } = call;
      const subject = args.workspace_id ?? args.job_id ?? args.batch_id ?? args.context_id;
      demand(
        what.result.failure?.category !== "internal",
        "every reference resolves",
        "Stored content is missing.",
        subject,
      );
      tenant.answered(call, what.result, event.timeMs);
    }
  }

  private written({ call, timeMs }: Event, write: AppliedWrite): void {
    const { pk, sk } = "item" in write ? write.item : write.key;
    if (pk === "stage" || write.kind === "check") return;
    const isShared = pk.length < ID_LENGTH;
    const id = (isShared ? sk : pk).slice(0, ID_LENGTH);
    demand(
      call.tool === "sweep" || id === call.tenant,
      "tenants never mix",
      `A request wrote to ${pk}.`,
    );
    const tenant = this.tenantOf((this.tenant = id));
    if (tenant.erasedAt < this.place && call.tool !== "sweep") {
      demand(call.start > tenant.erasingAt, "deleted data goes", "A request outlived an erasure.");
      tenant.hasStartedAgain = true;
    }
    if (pk === "tenants" && write.kind === "delete") tenant.erasedAt = this.place;
    if (pk === "tenants" && call.tool === "aar_data_erase")
      tenant.erasingAt = Math.min(tenant.erasingAt, this.place);
    if (pk === "tenants" && call.tool === "aar_data_budget") tenant.money.capSet(call, this.place);
    if (isShared && sk.includes("/retention/")) tenant.workspaces.retentionBegan();
    if (sk.includes("/advance/") && tenant.erasingAt === Infinity)
      tenant.groups.stepOwed(sk, write);
    if (!isShared && write.kind !== "add" && tenant.erasingAt === Infinity)
      tenant.written(call, this.place, timeMs, write);
  }

  private tenantOf(id: string): Tenant {
    let tenant = this.tenants.get(id);
    if (tenant === undefined) this.tenants.set(id, (tenant = new Tenant(this.history.limits)));
    return tenant;
  }
}
