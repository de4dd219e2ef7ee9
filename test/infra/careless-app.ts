// The real app, with one mistake for cdk-nag and one for the template validation.
import { CfnResource } from "aws-cdk-lib";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { app } from "../../infra/app.js";
import type { AarStage } from "../../infra/index.js";

const { data } = app.node.findChild("acme") as AarStage;
new Bucket(data, "WithoutTls");
new CfnResource(data, "Misspelt", { type: "AWS::S3::Buckit" });
