import { Duration, Stack } from "aws-cdk-lib";
import type { HttpApi } from "aws-cdk-lib/aws-apigatewayv2";
import * as cloudwatch from "aws-cdk-lib/aws-cloudwatch";
import { SnsAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import { PolicyStatement, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { Topic } from "aws-cdk-lib/aws-sns";
import { EmailSubscription } from "aws-cdk-lib/aws-sns-subscriptions";
import { Construct } from "constructs";
import { METRICS_NAMESPACE, type MetricName } from "../functions/metrics.js";

export interface MonitoringProps {
  readonly stageName: string;
  readonly alarmEmail?: string;
  readonly api: HttpApi;
  readonly sweeper: IFunction;
  readonly stateMachineArn: string;
}

type AlarmRule = Pick<cloudwatch.AlarmProps, "threshold"> & Partial<cloudwatch.CreateAlarmOptions>;

export class Monitoring extends Construct {
  readonly topic: Topic;
  private readonly stageName: string;

  constructor(scope: Construct, props: MonitoringProps) {
    super(scope, "Monitoring");
    const { stageName, alarmEmail, api, sweeper, stateMachineArn } = props;
    this.stageName = stageName;
    this.topic = this.addTopic(alarmEmail);
    const alarms = [
      this.alarm("ServerErrors", api.metricServerError(), {
        threshold: 5,
        alarmDescription:
          "Requests end in 5xx: a function fails or is throttled, or storage or the issuer is out of reach.",
      }),
      // Over MCP a refusal has the status 200, so the gateway does not see these.
      this.alarm("Faults", this.count("Faults"), {
        threshold: 5,
        alarmDescription: "Tools meet storage outages, damaged content or unexpected errors.",
      }),
      this.alarm("UnknownCommits", this.count("UnknownCommits"), {
        threshold: 1,
        alarmDescription: "A client was told that its write may or may not have applied.",
      }),
      this.alarm("SweeperErrors", sweeper.metricErrors(), {
        threshold: 3,
        alarmDescription: "Due work keeps failing, so deletions and erasures are not finished.",
      }),
      this.alarm("SweeperStopped", sweeper.metricInvocations(), {
        threshold: 1,
        comparisonOperator: cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD,
        evaluationPeriods: 3,
        treatMissingData: cloudwatch.TreatMissingData.BREACHING,
        alarmDescription: "The sweeper has not run for 15 minutes.",
      }),
      ...["Failed", "TimedOut", "Aborted"].map((end) =>
        this.alarm(
          `Batch${end}`,
          new cloudwatch.Metric({
            namespace: "AWS/States",
            metricName: `Executions${end}`,
            dimensionsMap: { StateMachineArn: stateMachineArn },
            statistic: cloudwatch.Stats.SUM,
          }),
          { threshold: 1, alarmDescription: "A batch has halted. Mend the cause, and redrive it." },
        ),
      ),
    ];
    new cloudwatch.Dashboard(this, "Dashboard", {
      // Dashboards share one name space across regions.
      dashboardName: `aar-${stageName}-${Stack.of(this).region}`,
      widgets: [
        [new cloudwatch.AlarmStatusWidget({ alarms, width: 24 })],
        this.graphs(api, sweeper),
      ],
    });
  }

  alarm(id: string, metric: cloudwatch.IMetric, rule: AlarmRule): cloudwatch.Alarm {
    const alarm = new cloudwatch.Alarm(this, id, {
      metric,
      evaluationPeriods: 1,
      treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING,
      ...rule,
    });
    alarm.addAlarmAction(new SnsAction(this.topic));
    return alarm;
  }

  private addTopic(email: string | undefined): Topic {
    const topic = new Topic(this, "Alarms", { enforceSSL: true });
    // The TLS rule replaces the topic's default policy, which is what let alarms publish.
    topic.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal("cloudwatch.amazonaws.com")],
        actions: ["sns:Publish"],
        resources: [topic.topicArn],
        conditions: { StringEquals: { "aws:SourceAccount": Stack.of(this).account } },
      }),
    );
    if (email !== undefined) topic.addSubscription(new EmailSubscription(email));
    return topic;
  }

  private count(metricName: MetricName): cloudwatch.Metric {
    return new cloudwatch.Metric({
      namespace: METRICS_NAMESPACE,
      metricName,
      dimensionsMap: { service: this.stageName },
      statistic: cloudwatch.Stats.SUM,
    });
  }

  private graphs(api: HttpApi, sweeper: IFunction): cloudwatch.IWidget[] {
    const refusals = new cloudwatch.SearchExpression({
      expression: `SEARCH('{${METRICS_NAMESPACE},code,service} MetricName="Refusals" service="${this.stageName}"', 'Sum', 300)`,
      period: Duration.minutes(5),
      label: "",
    });
    const graphs: Record<string, cloudwatch.IMetric[]> = {
      "Tool calls": [this.count("Calls"), this.count("Replays"), this.count("Conflicts")],
      "Refusals by code": [refusals],
      "Faults and unknown outcomes": [
        this.count("Faults"),
        this.count("UnknownCommits"),
        this.count("UnknownModelCalls"),
      ],
      Requests: [api.metricCount(), api.metricClientError(), api.metricServerError()],
      Latency: ["p50", "p99"].map((statistic) => api.metricLatency({ statistic })),
      Sweeper: [this.count("WorkFinished"), sweeper.metricErrors()],
    };
    return Object.entries(graphs).map(
      ([title, left]) => new cloudwatch.GraphWidget({ title, left, width: 8 }),
    );
  }
}
